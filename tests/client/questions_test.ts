import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { answerOf } from "../../src/client/answer/answer.ts";
import {
  artifact,
  chunk,
  done,
  fakeTool,
  message,
  rpcError,
  sse,
  status,
  STREAMING,
  task,
  update,
  v1Card,
} from "./fake_agent.ts";

const saying = (state, parts, fields) => task("", { status: { state, message: message("", { parts }) }, ...fields });
const asking = (parts, fields) => saying("input-required", parts, fields);
const adkCall = (name, args) => ({
  data: { id: "f1", name, args },
  metadata: { adk_type: "function_call", adk_is_long_running: true },
});
const adkResponse = (
  name,
  response,
) => [{ data: { id: "f1", name, response }, metadata: { adk_type: "function_response" } }];
const city = adkCall("ask", { question: "Which city?" });
const confirmation = adkCall("adk_request_confirmation", { originalFunctionCall: { name: "book", args: { n: 1 } } });
const resultOf = async (...replies) => (await fakeTool(replies)).run();

/** What is sent in answer to a task's question, and the result. */
async function answer(asked, args) {
  const { run, calls } = await fakeTool(({ rpc }) => rpc === "GetTask" ? asked : done());
  const result = await run({ replyTo: "t1", ...args }, { answeredBy: "person" });
  return { ...result, sent: calls.find(({ rpc }) => rpc === "SendMessage")?.params.message.parts };
}

Deno.test("a question is shown once, wherever it lies", async () => {
  const text = { text: "Which city?" };
  const run = { toolName: "ask", suspendPayload: { message: "Which city?" }, args: { question: "Which city?" } };
  const inArtifact = (part) => ({ artifacts: [{ artifactId: "a", parts: [part] }] });
  const inHistory = (part) => ({ params }) =>
    task("input-required", { history: params.historyLength && [message("", { parts: [part] })] });
  const places = [
    ...[text, city].flatMap((part) => [
      asking([part]),
      asking([part], inArtifact(part)),
      task("input-required", inArtifact(part)),
      inHistory(part),
    ]),
    asking([text, city]),
    asking([text, { data: { suspendPayload: run } }]),
    task("input-required", { ...inArtifact(text), history: [message("Working on it")] }),
  ];
  for (const place of places) {
    const { output, metadata } = await resultOf(place);
    assertMatch(output, /^Which city\?\n\(A2A task t1 needs input[^\n]*$/);
    assertEquals(metadata.question, "Which city?");
  }
});

Deno.test("the hint mentions data only when the question carries some", async () => {
  assertMatch(
    (await resultOf(asking([{ text: "Form?" }, { data: { a: "" } }]))).output,
    /as task, as data, or both/,
  );
  assertMatch((await resultOf(asking([{ text: "City?" }]))).output, /replyTo: t1 and your answer as task\)$/);
});

Deno.test("the answer to an ADK question is sent as the response to its call", async () => {
  const inArtifact = task("input-required", { artifacts: [{ artifactId: "a", parts: [city] }] });
  for (const asked of [asking([city]), inArtifact]) {
    assertEquals((await answer(asked, { task: "Oslo" })).sent, adkResponse("ask", { result: "Oslo" }));
    assertEquals(
      (await answer(asked, { task: "x", data: { city: "Oslo" } })).sent,
      adkResponse("ask", { city: "Oslo" }),
    );
  }
});

Deno.test("an ADK confirmation takes only a plain yes or no, or data", async () => {
  const asked = asking([confirmation]);
  assertEquals((await resultOf(asked)).metadata.question, 'Allow book({"n":1})?');
  for (
    const [args, confirmed] of [[{ task: " Yes." }, true], [{ task: "no" }, false], [
      { data: { confirmed: true } },
      true,
    ]]
  ) {
    assertEquals((await answer(asked, args)).sent, adkResponse("adk_request_confirmation", { confirmed }));
  }
  for (const text of ["yes, but not today", "maybe", "yesterday"]) {
    const { sent, isError, output } = await answer(asked, { task: text });
    assertEquals([sent, isError], [undefined, true]);
    assertStringIncludes(output, "nothing was sent");
  }
});

Deno.test("a confirmation is answered in its form though its task cannot be read", async () => {
  const { run, calls } = await fakeTool([asking([confirmation]), rpcError(-32004), done()]);
  await run();
  await run({ task: "yes", replyTo: "t1" }, { answeredBy: "person" });
  assertEquals(calls[2].params.message.parts, adkResponse("adk_request_confirmation", { confirmed: true }));
});

Deno.test("a framework's request for approval is for a person, and its other questions are not", () => {
  const approval = { data: { suspendPayload: { toolName: "book", resumeSchema: '{"properties":{"approved":{}}}' } } };
  const flags = [confirmation, approval, { data: { interrupts: [] } }, city, { text: "Sure?" }].map((part) => {
    const status = { state: "input-required", message: { role: "agent", parts: [part] } };
    return !!answerOf({ said: [], task: { status } }).question.isForPerson;
  });
  assertEquals(flags, [true, true, true, false, false]);
});

Deno.test("the response to a Strands interrupt is sent with nothing beside it", async () => {
  const asked = asking([{ text: "Refund?" }, { data: { interrupts: [{ interruptId: "i1" }] } }]);
  assertStringIncludes((await resultOf(asked)).output, "with task empty");
  const data = { interruptResponse: { interruptId: "i1", response: true } };
  for (const text of ["", "Yes"]) assertEquals((await answer(asked, { task: text, data })).sent, [{ data }]);
});

Deno.test("auth-required gives the link, and waitFor waits through it until the task ends or asks anew", async () => {
  const signIn = (link) => task("", { status: status("auth-required", `Go to ${link}`) });
  const first = signIn("https://id.example/1");
  assertMatch((await resultOf(first)).output, /id\.example\/1\n.*waitFor: t1/);
  const wait = async (replies, ctx) => (await (await fakeTool(replies)).run({ waitFor: "t1" }, ctx)).output;
  assertEquals(await wait([first, first, task("working"), done()]), "ok");
  assertMatch(await wait([first, first, signIn("https://id.example/2")]), /auth-required: Go to \S+\/2/);
  assertMatch(await wait([first], { timeout: 200 }), /timed out.*id\.example\/1\n.*waitFor: t1/);
});

Deno.test("the reason for a failure is given wherever it lies", async () => {
  const failures = [
    task("failed", { artifacts: [artifact("No order 7")] }),
    saying("failed", [{ text: "Failed" }], {
      artifacts: [{ artifactId: "a", parts: [{ data: { error: "No order 7" } }] }],
    }),
    task("failed", { metadata: { adk_error_message: "No order 7" } }),
    sse([task("working"), update("failed"), task("failed", { history: [message("No order 7")] })]),
    sse([task("working"), { statusUpdate: { taskId: "new", status: status("failed", "No order 7") } }]),
  ];
  for (const failure of failures) {
    assertMatch(
      (await (await fakeTool([failure], { card: STREAMING })).run()).output,
      /^A2A task t1 failed: .*No order 7/s,
    );
  }
  const noted = await resultOf(task("", { status: status("working", "Step 1") }), task("failed"));
  assertEquals(noted.output, "A2A task t1 failed: Step 1");
});

Deno.test("a timeout says that the stream broke, if nothing has changed since", async () => {
  const outputAfter = async (...later) => {
    const replies = [sse([task("working"), chunk("a")], "break"), task("working"), ...later];
    return (await (await fakeTool(replies, { card: STREAMING })).run(undefined, { timeout: 300 })).output;
  };
  assertMatch(
    await outputAfter(),
    /stream broke or went silent, and nothing has changed since.*waitFor: t1\n.*so far:\na$/,
  );
  assertMatch(await outputAfter(task("working", { artifacts: [artifact("ab")] })), /keeps running/);
});

Deno.test("data that a text-only agent refuses is sent again as JSON text, but no other failure is repeated", async () => {
  const refusal = () => saying("failed", [{ text: "Handler failed: Data parts are not supported in core messages" }]);
  const send = async (first, modes, args) => {
    const { run, calls } = await fakeTool([first, done()], { card: v1Card({ defaultInputModes: modes }) });
    await run({ task: "see", data: { n: 7 }, ...args });
    return calls.flatMap(({ params }) => params.message ?? []).map(({ parts }) => parts);
  };
  for (const first of [refusal(), rpcError(-32005)]) {
    assertEquals((await send(first, ["text/plain"]))[1], [{ text: 'see\n{"n":7}' }]);
  }
  assertEquals((await send(saying("failed", [{ text: "Crashed" }]), ["text"])).length, 1);
  assertEquals((await send(refusal(), ["text", "application/json"])).length, 1);
  assert((await send(asking([{ text: "?" }]), ["text"], { replyTo: "t1" }))[0][1].data);
});

Deno.test("a draft beside a question, and a note beside an answer, are given apart for showing", async () => {
  const artifacts = [artifact("Draft")];
  assertEquals((await resultOf(asking([{ text: "Send?" }], { artifacts }))).metadata.pieces, [[{ text: "Draft" }]]);
  const { output, metadata } = await resultOf(saying("completed", [{ text: "Prices may be old" }], { artifacts }));
  assertEquals([output, metadata.pieces.length], ["Draft\nPrices may be old", 2]);
});
