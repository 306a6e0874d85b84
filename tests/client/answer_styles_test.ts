// One answer, sent in each way that frameworks send one, comes back whole and once.
import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { connect } from "../../mod.ts";
import { CARD_URL, fakeAgent, fakeTool, message, sse, STREAMING, task } from "./fake_agent.ts";

const user = message("hi", { messageId: "u", role: "ROLE_USER" });
const thought = { text: "THOUGHT", metadata: { adk_thought: true } };
const call = { data: { id: "f", name: "look", args: {} }, metadata: { adk_type: "function_call" } };
const file = { url: "https://f.example/a.png" };
const said = (text, messageId) => message(text, { messageId });
const note = (message) => ({ statusUpdate: { taskId: "t1", status: { state: "working", message } } });
const put = (artifact, fields) => ({ artifactUpdate: { taskId: "t1", artifact, ...fields } });
const made = (artifactId, text, name) => ({ artifactId, name, parts: [{ text }] });
const chunks = (tokens) => tokens.map((text, index) => put(made("a", text), { append: index > 0 }));
const asArtifacts = (artifacts) => ({ updates: artifacts.map((artifact) => put(artifact)), artifacts });
const asNotes = (history) => ({ updates: history.map(note), history });
const whole = (tokens) => tokens.join("");
const chunked = (tokens) => ({ artifactId: "a", parts: tokens.map((text) => ({ text })) });

/** Each style gives the updates of a stream, and what the finished task holds for a caller who polls. */
const STYLES = {
  "chunks": (tokens) => ({ updates: chunks(tokens), artifacts: [chunked(tokens)] }),
  "chunks after a thought and a tool call": (tokens) => ({
    updates: [
      put({ artifactId: "a", parts: [call, thought] }),
      ...tokens.map((text) => put(made("a", text), { append: true })),
    ],
    artifacts: [{ artifactId: "a", parts: [call, thought, ...chunked(tokens).parts] }],
  }),
  "chunks and a final copy": (tokens) => ({
    updates: [...chunks(tokens), put(made("b", whole(tokens)))],
    artifacts: [chunked(tokens), made("b", whole(tokens))],
  }),
  "drafts and a final artifact": (tokens) =>
    asArtifacts([
      { ...made("a", tokens[0]), metadata: { adk_partial: true } },
      { artifactId: "e", parts: [{ data: {} }] },
      made("b", whole(tokens)),
    ]),
  "an artifact for each token": (tokens) => asArtifacts(tokens.map((text, index) => made(`a${index}`, text, "out"))),
  "an artifact for each token and a final copy": (tokens) =>
    asArtifacts([...tokens, whole(tokens)].map((text, index) => made(`a${index}`, text, "out"))),
  "messages that share an id": (tokens) => ({
    updates: tokens.map((text) => ({ message: said(text, "m") })),
    history: [said(whole(tokens), "m")],
  }),
  "status messages": (tokens) => asNotes(tokens.map((text, index) => said(text, `m${index}`))),
  "status messages that share an id": (tokens) => asNotes(tokens.map((text) => said(text, "m"))),
  "status messages and a final copy": (tokens) =>
    asNotes([...tokens, whole(tokens)].map((text, index) => said(text, `m${index}`))),
  "status messages with the text so far": (tokens) =>
    asNotes(tokens.map((_, index) => said(whole(tokens.slice(0, index + 1)), "m"))),
  "status messages and a closing copy": (tokens) => ({
    ...STYLES["status messages"](tokens),
    status: { state: "completed", message: said(whole(tokens), "end") },
  }),
  "messages with ids of their own": (tokens) => {
    const history = tokens.map((text, index) => said(text, `m${index}`));
    return { updates: history.map((message) => ({ message })), history };
  },
  "messages that share an id, and then an artifact": (tokens) => ({
    updates: [...STYLES["messages that share an id"](tokens).updates, put(made("a", whole(tokens)))],
    artifacts: [made("a", whole(tokens))],
  }),
  "status messages and then an artifact": (tokens) => ({
    updates: [...tokens.map((text, index) => note(said(text, `m${index}`))), put(made("a", whole(tokens)))],
    artifacts: [made("a", whole(tokens))],
  }),
  "history beside a file": (tokens) => ({
    ...asArtifacts([{ artifactId: "a", parts: [file] }]),
    history: [said(whole(tokens), "m")],
    suffix: `\n[File: ${file.url}]`,
  }),
};

/** Calls an agent that follows `historyLength`. */
async function ask({ updates, artifacts, history = [], status = { state: "completed" } }, streams, agent) {
  const end = { statusUpdate: { taskId: "t1", status } };
  const reply = ({ rpc, params: { historyLength } }) => {
    if (rpc === "SendStreamingMessage") return sse([task("submitted"), ...updates, end]);
    if (rpc === "SendMessage") return task("submitted");
    return task("", { status, artifacts, history: historyLength ? [user, ...history].slice(-historyLength) : [] });
  };
  return (await fakeTool(reply, { card: streams ? STREAMING : undefined, agent })).run();
}

const ANSWERS = [
  "The quick brown fox jumps over the lazy dog.",
  "It is 4.5 C in Oslo, and 12 C in Rome.\n\n- Take a coat\n- Leave early",
  "Morning trains run every hour, so there is no need to book.",
  "Searching the archive takes an hour, so try again later...",
  "奥斯陆今天很冷，气温只有四度。谢谢，谢谢。",
  "今日の東京は晴れです。ははは。",
  "วันนี้อากาศหนาวมาก ควรใส่เสื้อหนา",
  "الطقس بارد اليوم في أوسلو، خذ معطفًا.",
  "Сегодня в Осло холодно 🥶, возьмите пальто.",
  "$1,299.00 + $1,299.00 = $2,598.00",
  "1000100101",
];

const tokensOf = fc.tuple(fc.constantFrom(...ANSWERS), fc.array(fc.nat(), { maxLength: 30 })).map(
  ([answer, numbers]) => {
    const cuts = [...new Set([0, ...numbers.map((number) => number % answer.length)])].sort((a, b) => a - b);
    return cuts.map((from, index) => answer.slice(from, cuts[index + 1]));
  },
);

/** The styles in which only a space can show that texts are tokens. Ids or a copy show it in the others. */
const NEEDS_SIGN = /^(an artifact for each|status messages( that share an id| and a \w+ copy)?$|messages with ids)/;

for (const [name, style] of Object.entries(STYLES)) {
  Deno.test(`an answer that is cut at random and sent as ${name} loses nothing, streamed or polled`, async () => {
    const property = fc.asyncProperty(tokensOf, async (tokens) => {
      // Neither can be told from what it looks like: two equal results, and a status that repeats its id with more text.
      fc.pre(tokens.length > 1 || !name.includes("final copy"));
      const grows = tokens.some((token, index) => index && token.startsWith(tokens[index - 1]));
      const hasSign = tokens.slice(1).some((token) => token.startsWith(" "));
      fc.pre(hasSign || !grows || name !== "status messages that share an id");
      const agent = style(tokens);
      const exact = whole(tokens) + (agent.suffix ?? "");
      for (const streams of [true, false]) {
        const { output, text, isError, metadata } = await ask(agent, streams);
        assertEquals([text + (agent.suffix ?? ""), isError], [output, false]);
        if (hasSign || !NEEDS_SIGN.test(name) || !metadata.unjoined) assertEquals(output, exact);
        else assert(output.startsWith(tokens.join("\n")), output);
        if (metadata.unjoined) assertEquals((await ask(agent, streams, { pieces: "join" })).output, exact);
      }
    });
    await fc.assert(property, { seed: 10, numRuns: 60 });
  });
}

const outputsOf = async (agent) => [(await ask(agent, true)).output, (await ask(agent, false)).output];
const twice = (text) => [text, text];
const direct = async (items, ending, ctx) =>
  (await fakeTool([sse(items, ending)], { card: STREAMING })).run(undefined, ctx);

Deno.test("separate results stay separate, even if they are equal or share a name", async () => {
  const cases = [
    [made("a", "one"), made("b", "two"), made("c", "three")],
    [made("a", "First report.", "report"), made("b", "Second report.", "report")],
    [made("a", "yes"), made("b", "yes")],
    [made("a", "No change", "Monday"), made("b", "No change", "Tuesday")],
    [made("a", "Oslo is cold"), made("b", "Oslo"), made("c", "Oslo is cold today")],
    ...[
      ["Android", "iOS"],
      ["src", "src/cli", "src/cli/add.ts"],
      ["12", "34"],
      ['{"a":1}', '{"b":2}'],
      ["[1]", "[2]"],
      ["1", "10", "100"],
      ["1", "2", "12"],
      ["Oslo: 4", "rome: 12"],
      ["北京", "上海"],
      [".env", ".gitignore"],
      ["https://a.example/1", "https://a.example/2"],
      ["No change", "No change", "No change"],
    ].map((texts) => texts.map((text, index) => made(`a${index}`, text, "result"))),
  ];
  for (const artifacts of cases) {
    const expected = artifacts.map(({ parts }) => parts[0].text).join("\n");
    assertEquals(await outputsOf(asArtifacts(artifacts)), twice(expected));
    assertEquals((await ask(asArtifacts(artifacts), true)).text, expected);
  }
});

Deno.test("pieces that no rule explains are marked, and the pieces key settles them", async () => {
  const copies = ["奥斯陆", "奥斯陆很冷", "奥斯陆很冷。"];
  for (const style of ["an artifact for each token", "status messages", "messages with ids of their own"]) {
    const { output, metadata } = await ask(STYLES[style](copies), true);
    assertEquals([output, metadata.unjoined], [copies.join("\n"), true]);
    const last = await ask(STYLES[style](copies), true, { pieces: "last" });
    assertEquals([last.output, last.text, last.metadata.unjoined], [copies[2], copies[2], undefined]);
  }
  const named = asArtifacts([made("a", "Oslo", "from"), made("b", "Rome", "to")]);
  assertEquals((await ask(named, true)).metadata.unjoined, undefined);
});

Deno.test("texts that were sent together stay apart, and the chunks that follow go on from the last", async () => {
  const parts = [{ text: "Seats left: 12" }, { text: "3 are" }];
  const updates = [put({ artifactId: "a", parts }), put(made("a", " free"), { append: true })];
  const { output, text } = await ask({ updates }, true);
  assertEquals([output, text], twice("Seats left: 12\n3 are free"));
  assertEquals((await direct([{ message: message("", { parts }) }])).output, "Seats left: 12\n3 are");
  const files = [{ artifactId: "a", parts: [{ text: "1", filename: "a.txt" }, { text: "2", filename: "b.txt" }] }];
  assertEquals(await outputsOf(asArtifacts(files)), twice("1\n2"));
});

Deno.test("messages that share an id are one text, whatever comes between them", async () => {
  const updates = [{ message: said("$1,", "m") }, note(said("Adding", "n")), { message: said("299", "m") }];
  assertEquals((await ask({ updates }, true)).output, "$1,299\nAdding");
});

Deno.test("a closing status is kept, and is not glued to the tokens before it", async () => {
  const status = { state: "completed", message: said("Bob was declined.", "end") };
  for (const style of Object.values(STYLES).map((style) => style(["Paid", " Ann", " $9."]))) {
    if (style.status || style.suffix) continue;
    assertEquals(await outputsOf({ ...style, status }), twice("Paid Ann $9.\nBob was declined."));
  }
});

Deno.test("a working status is progress only beside an artifact that has text", async () => {
  const { updates, history } = STYLES["status messages"](["Booked.", "No room."]);
  const beside = (part) => {
    const artifacts = [{ artifactId: "a", parts: [part] }];
    return outputsOf({ updates: [...updates, put(artifacts[0])], artifacts, history });
  };
  assertEquals(await beside({ text: "ok" }), twice("ok"));
  assertEquals(await beside({ data: 1 }), twice("Booked.\nNo room.\n1"));
});

Deno.test("what came before a question or a failure is given with it", async () => {
  const before = STYLES["status messages"](["Paid", " Ann."]);
  for (const state of ["input-required", "auth-required", "failed", "canceled"]) {
    for (const output of await outputsOf({ ...before, status: { state, message: said("And Bob?", "end") } })) {
      assertEquals([output.split("Paid Ann.").length, output.split("And Bob?").length], [2, 2], output);
    }
  }
});

Deno.test("no token is lost for repeating another", async () => {
  for (const tokens of [["ha", "ha", "ha!"], ["$", "1", "1", ",", "1", "11"], ["I said", " no", " no", " no no"]]) {
    assertEquals(await outputsOf(STYLES["messages that share an id"](tokens)), twice(whole(tokens)));
    for (const output of await outputsOf(STYLES["status messages"](tokens))) {
      assertEquals(output.replaceAll("\n", ""), whole(tokens));
    }
  }
});

Deno.test("JSON comes back whole in every style, wherever it was cut", async () => {
  const json = '{"city":"Oslo","days":[4,12]}';
  for (let cut = 1; cut < json.length; cut += 3) {
    for (const style of Object.values(STYLES)) {
      const agent = style([json.slice(0, cut), json.slice(cut)]);
      assertEquals(await outputsOf(agent), twice(json + (agent.suffix ?? "")));
    }
  }
});

Deno.test("the last token may come with the completed status", async () => {
  const status = { state: "completed", message: said(" 4 C.", "end") };
  const tokens = ["It", " is"];
  assertEquals(await outputsOf({ ...STYLES["status messages"](tokens), status }), twice("It is 4 C."));
  assertEquals((await ask({ ...STYLES["messages that share an id"](tokens), status }, true)).output, "It is 4 C.");
});

Deno.test("a failure's reason is found in the history, a last note or an artifact", async () => {
  const status = { state: "failed" };
  const failed = (reason) => twice(`A2A task t1 failed: ${reason}`);
  assertEquals(await outputsOf({ updates: [], history: [said("No quota", "m")], status }), failed("No quota"));
  assertEquals(await outputsOf({ ...asNotes([said("Error: no quota", "m")]), status }), failed("Error: no quota"));
  const vague = { ...asArtifacts([made("a", "KeyError: 7")]), status: { ...status, message: said("Failed", "m") } };
  assertEquals(await outputsOf(vague), failed("Failed\nWhat it had said so far:\nKeyError: 7"));
});

Deno.test("a question that ends an artifact is shown once, and a link to sign in wherever it lies", async () => {
  const status = { state: "input-required", message: said("Which city?", "q") };
  const { output } = await ask({ ...asArtifacts([made("a", "Two match. Which city?")]), status }, true);
  assertEquals(output.split("\n").slice(0, -1), ["Two match. Which city?"]);
  const link = "https://login.example/a";
  for (const [artifacts, metadata] of [[[made("a", link)]], [[], { auth_url: link }]]) {
    const status = { state: "auth-required", message: message("Sign in", { metadata }) };
    assertEquals((await ask({ ...asArtifacts(artifacts), status }, true)).metadata.question, `Sign in\n${link}`);
  }
});

Deno.test("a final copy may differ from its tokens in the white space at its edges", async () => {
  const texts = ["It", " is", " 4 C.", "It is 4 C.\n"];
  assertEquals(await outputsOf(STYLES["status messages"](texts)), twice("It is 4 C."));
  assertEquals(await outputsOf(STYLES["an artifact for each token"](texts)), twice("It is 4 C."));
});

Deno.test("thoughts and tool traffic stay in the parts, whether they came in artifacts or statuses", async () => {
  const inner = { messageId: "m", role: "ROLE_AGENT", parts: [thought, call] };
  for (const update of [note(inner), put({ artifactId: "i", parts: inner.parts })]) {
    const { output, text, metadata } = await ask({ updates: [update, put(made("a", "ok"))] }, true);
    assertEquals([output, text, metadata.parts], ["ok", "ok", [thought, call, { text: "ok" }]]);
  }
});

Deno.test("the caller's own message and Agno's reasoning are not the answer", async () => {
  assertEquals((await ask({ updates: [note(user)] }, true)).output, "A2A task t1 completed with no output");
  const reasoning = message("THOUGHT", { metadata: { agno_content_category: "reasoning" } });
  const { output, text } = await ask({ updates: [{ message: reasoning }, { message: message("ok") }] }, true);
  assertEquals([output, text], ["ok", "ok"]);
});

Deno.test("a direct reply in tokens is joined and streamed, and is an error if it is cut short", async () => {
  const tokens = ["", "ha", "ha", " no", ""].map((text) => ({ message: message(text) }));
  const { output, text } = await direct(tokens);
  assertEquals([output, text], ["haha no", "haha no"]);
  assert((await direct(tokens.slice(0, 3), "break")).isError);
  assert((await direct(tokens.slice(0, 3), "open", { timeout: 50 })).isError);
});

Deno.test("no message of a direct reply is dropped", async () => {
  const texts = ["One moment...", "First.", "Second."];
  const { output, text } = await direct(texts.map((text) => ({ message: said(text, text) })));
  assertEquals([output, text], twice(texts.join("\n")));
});

Deno.test("a direct reply whose stream stays open is not finished, and its text comes with the timeout", async () => {
  const { output, metadata } = await direct([{ message: message("Your account is") }], "open", { timeout: 100 });
  assertEquals([metadata.code, output.split("\n").at(-1)], ["TIMEOUT", "Your account is"]);
});

Deno.test("tokens that polls saw only some of are not passed off as the answer", async () => {
  const saying = (text) => task("", { status: { state: "working", message: said(text, text) } });
  const gone = new Response("", { status: 404 });
  const { isError } = await (await fakeTool([saying("It"), saying(" 4 C."), task("completed"), gone])).run();
  assert(isError);
});

Deno.test("the size limit counts the answer that is in messages, and not its earlier copies or notes", async () => {
  const run = async (texts, ...last) => {
    const items = [
      task("working"),
      ...texts.map((text) => note(said(text, "m"))),
      ...last,
      task("completed"),
    ];
    const options = { card: STREAMING, limits: { responseBytes: 20_000 } };
    return (await fakeTool([sse(items), task("completed")], options)).run();
  };
  const growing = Array.from({ length: 300 }, (_, index) => "A word. ".repeat(index + 1));
  assertEquals((await run(growing)).output, growing.at(-1));
  const many = Array.from({ length: 300 }, (_, index) => ` ${index}${"x".repeat(100)}`);
  assertEquals((await run(many)).metadata.code, "LIMIT_EXCEEDED");
  assertEquals((await run(many, put(made("a", "ok")))).output, "ok");
});

Deno.test("a status event says whether its text has a thought", async () => {
  const updates = [note({ role: "ROLE_AGENT", parts: [thought] }), note(message("Step 1"))];
  const { events } = await ask({ updates }, true);
  assertEquals(events.slice(1, 3).map(({ hasThought }) => hasThought), [true, undefined]);
});

Deno.test("polls ask for no history, and it is read only when the answer may be there", async () => {
  const lengthsFor = async (artifacts) => {
    const { run, calls } = await fakeTool([task("working"), task("working"), task("completed", { artifacts })]);
    await run();
    return calls.slice(1).map(({ params }) => params.historyLength);
  };
  assertEquals([await lengthsFor([made("a", "ok")]), await lengthsFor([])], [[0, 0], [0, 0, 10]]);
});

Deno.test("content under another task's id is not this task's answer", async () => {
  const theirs = task("completed", { id: "t2", artifacts: [made("a", "theirs")] });
  const strays = [
    { artifactUpdate: { taskId: "t2", artifact: made("b", "theirs") } },
    { message: message("theirs", { taskId: "t2" }) },
    { statusUpdate: { taskId: "t2", status: { state: "completed" } } },
    theirs,
  ];
  const updates = [...strays, put(made("a", "mine"))];
  const { output, text } = await ask({ updates }, true);
  assertEquals([output, text], ["mine", "mine"]);
  const history = [message("mine", { taskId: "t1" }), message("theirs", { taskId: "t2" })];
  assertEquals((await ask({ history }, false)).output, "mine");

  for (const args of [{ task: "hi" }, { waitFor: "t1" }]) {
    const { metadata } = await (await fakeTool(args.task ? [task("working"), theirs] : [theirs])).run(args);
    assertEquals(metadata.code, "BAD_RESPONSE");
  }
  const open = (replies, card) => connect({ card: CARD_URL, pollEvery: 1 }, fakeAgent(replies, card));
  assertEquals((await (await open([task("working"), theirs])).send("hi").catch((error) => error)).code, "BAD_RESPONSE");
  const streaming = await open([sse([task("working"), ...updates, task("completed")])], STREAMING);
  assert(!JSON.stringify(await Array.fromAsync(streaming.stream("hi"))).includes("theirs"));
});

Deno.test("events in the shape of A2A 0.1 are read", async () => {
  const part = (text, append) => ({ id: "t1", artifact: { index: 0, append, parts: [{ type: "text", text }] } });
  assertEquals(
    (await direct([task("working"), part("It is"), part(" 4 C.", true), task("completed")])).output,
    "It is 4 C.",
  );
});
