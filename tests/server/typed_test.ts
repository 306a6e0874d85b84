// Typed skills and typed questions on the wire, in raw JSON.
import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { z } from "zod";
import { createClient, defineSkill, memoryStore } from "../../mod.ts";
import { REPEATS_URI } from "../../src/protocol/extensions/repeats.ts";
import { fakeModel } from "../model/fake_model.ts";
import { agentWith, answerOf, message, oldMessage, scripted, skill, stateOf } from "./kit.ts";

const STRUCTURED = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";
const SCHEMAS = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
const HINTS = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";
const ORDER = "application/vnd.bakery.order.v1+json";
const PRICE = "application/vnd.bakery.price.v1+json";

const orderSchema = {
  type: "object",
  properties: { bread: { type: "string" }, loaves: { type: "integer", minimum: 1 } },
  required: ["bread", "loaves"],
};
const priceSchema = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };
const bakery = (run = (task) => ({ cents: task.input.loaves * 350 })) => ({
  name: "price",
  description: "Prices an order",
  inputModes: ["text/plain", ORDER],
  outputModes: ["text/plain", PRICE],
  input: orderSchema,
  output: priceSchema,
  run,
});
const rye = { bread: "rye", loaves: 2 };

const tagged = (data, tag = {}) => ({ data, metadata: { [STRUCTURED]: { type: "structured_input", ...tag } } });
const partsOfType = (task, type) =>
  task.status.message.parts.filter((part) => part.metadata?.[STRUCTURED]?.type === type);
const requestOf = (task) => partsOfType(task, "input_schema")[0].metadata[STRUCTURED];
const errorsOf = (task) => partsOfType(task, "validation_error")[0]?.data;
const wordsOf = (task) => task.status.message.parts.map((part) => part.text ?? "").join("");
const reply = (agent, task, ...parts) => agent.send("", { taskId: task.id, parts });
const outputOf = (task) => task.artifacts.at(-1).parts[0].data;

Deno.test("the card gives each schema a media type, and an agent with no schemas declares none", async () => {
  await using agent = await agentWith([bakery(), scripted]);
  const card = await agent.card();
  const skills = [{ skillId: "price", canonicalInputMode: ORDER, canonicalOutputMode: PRICE }];
  const typedOn = ({ capabilities }) => capabilities.extensions.filter(({ uri }) => uri !== REPEATS_URI);
  assertEquals(typedOn(card), [
    {
      uri: SCHEMAS,
      required: false,
      params: {
        schemas: [{ mediaType: ORDER, schema: orderSchema }, { mediaType: PRICE, schema: priceSchema }],
        skills,
      },
    },
    { uri: HINTS, required: false, params: { skills } },
    { uri: STRUCTURED, required: false, params: { jsonschema_draft: "2020-12" } },
  ]);
  assertEquals(card.skills.map((skill) => skill.inputModes), [["text/plain", ORDER], undefined]);

  await using plain = await agentWith([defineSkill(scripted)]);
  assertEquals(typedOn(await plain.card()), []);
  await using asking = await agentWith([{ ...scripted, typedQuestions: true }]);
  assertEquals(typedOn(await asking.card()).map(({ uri }) => uri), [STRUCTURED]);
});

Deno.test("names that look alike get legal and distinct media types, and a hidden skill's schema stays hidden", async () => {
  const names = ["a b", "a-b", "A-B", "天気", "secret"];
  const skills = names.map((name) => skill(() => name, { name, input: { title: name } }));
  const options = { auth: () => ({ id: "ann" }), a2a: { extendedCard: { skills: ["secret"] } } };
  await using agent = await agentWith(skills, options);
  const card = await agent.card();
  assert(!JSON.stringify(card).includes("secret"));
  for (const { id, inputModes } of card.skills) {
    const mediaType = inputModes.at(-1);
    assert(/^application\/vnd\.[a-z\d._-]+\+json$/.test(mediaType), mediaType);
    assertEquals(answerOf(await agent.send("", { parts: [{ data: {}, mediaType }] })), id);
  }
});

Deno.test("a schema that cannot be published stops the server, and names the skill", async () => {
  for (
    const [more, problem] of [
      [{ input: { order: z.string() } }, "wrap its keys in z.object()"],
      [{ input: z.string() }, "must describe an object"],
      [{ output: z.object({ when: z.date() }) }, '"output" cannot be published'],
      [{ input: "order" }, "must be a JSON Schema"],
      [{ input: {}, inputModes: [ORDER] }, "another skill takes"],
      [{ output: {}, outputModes: [PRICE] }, "already has another schema"],
    ]
  ) {
    const error = await assertRejects(() => agentWith([bakery(), skill(() => "", more)]), Error, problem);
    assertEquals([error.code, error.message.includes('"test"')], ["SKILL_INVALID", true]);
  }
});

Deno.test("a typed part chooses its skill unless one is named, and the result is labelled", async () => {
  await using agent = await agentWith([scripted, bakery()], { a2a: { defaultSkill: "scripted" } });
  const parts = [{ data: { note: "context" } }, { data: rye, mediaType: `${ORDER.toUpperCase()}; charset=utf-8` }];
  const response = await agent.post("SendMessage", { message: message("", { parts }) }, { "a2a-extensions": SCHEMAS });
  assertEquals(response.headers.get("a2a-extensions"), SCHEMAS);
  const { task } = (await response.json()).result;
  assertEquals([stateOf(task), task.artifacts[0].parts], ["COMPLETED", [{ data: { cents: 700 }, mediaType: PRICE }]]);
  assertEquals(answerOf(await agent.send("", { parts, metadata: { skillId: "scripted" } })), "echo: ");

  const old = oldMessage("", { parts: [{ kind: "data", data: rye }], metadata: { skillId: "price" } });
  assertEquals(outputOf((await agent.old("message/send", { message: old })).result), { cents: 700 });
});

Deno.test("bad input names the part and the field, and neither runs nor stores anything", async () => {
  let runs = 0;
  await using agent = await agentWith([bakery(() => ({ cents: ++runs }))]);
  const parts = [{ text: "Please" }, { data: { bread: "rye", loaves: 0 }, mediaType: ORDER }];
  const { error } = await agent.rpc("SendMessage", { message: message("", { parts }) });
  assertEquals([error.code, error.message], [-32602, 'Invalid input for skill "price": loaves: 0 is less than 1']);
  assertEquals(error.data[1], {
    "@type": "type.googleapis.com/google.rpc.BadRequest",
    fieldViolations: [{ field: "message.parts[1].data/loaves", description: "0 is less than 1" }],
  });
  assertEquals([runs, (await agent.ok("ListTasks", {})).totalSize], [0, 0]);
});

Deno.test("a caller that sends only text is asked for the input, which is then there on every turn", async () => {
  const greet = defineSkill({
    name: "greet",
    description: "Greets",
    input: z.object({ name: z.string().refine((name) => name !== "Nobody", "Who?"), times: z.int().default(2) }),
    run: (task) => task.text === "now" ? task.input.name.repeat(task.input.times) : task.ask("When?"),
  });
  await using agent = await agentWith([greet]);
  const asked = await agent.send("Greet Ann");
  assertEquals([stateOf(asked), requestOf(asked)], ["INPUT_REQUIRED", { type: "input_schema", id: "input" }]);
  assertStringIncludes(wordsOf(asked), "name, times");
  const refused = await reply(agent, asked, tagged({ name: "Nobody" }, { id: "input" }));
  assertEquals(errorsOf(refused).errors, [{ keywordLocation: "", instanceLocation: "/name", error: "Who?" }]);
  assertEquals(wordsOf(await reply(agent, asked, { data: { name: "Ann" } })), "When?");
  assertEquals(answerOf(await reply(agent, asked, { text: "now" })), "AnnAnn");
});

Deno.test("a result that does not fit fails the task, and only onError learns why", async () => {
  const wrong = [
    () => ({ cents: "7.00" }),
    () => {},
    () => "700",
    (task) => task.done("Fine"),
    (task) => task.reply("Hi"),
  ];
  for (const run of wrong) {
    await using agent = await agentWith([bakery(run)]);
    const task = await agent.send("", { parts: [{ data: rye }] });
    assertEquals([stateOf(task), wordsOf(task), task.artifacts], [
      "FAILED",
      "The agent failed with an internal error",
      undefined,
    ]);
    assertStringIncludes(agent.errors[0].message, '"output"');
    if (run === wrong[0]) assertStringIncludes(agent.errors[0].message, "cents");
  }
});

Deno.test("a typed skill can stream before its result, which is sent as its schema parses it", async () => {
  const output = z.object({ kind: z.string() });
  await using agent = await agentWith([skill(async function* () {
    yield "Thinking";
    return { kind: "rejected", password: "hunter2" };
  }, { output })]);
  const task = await agent.send("go");
  assertEquals([stateOf(task), task.artifacts[0].parts, outputOf(task)], ["COMPLETED", [{ text: "Thinking" }], {
    kind: "rejected",
  }]);
});

const signOff = {
  type: "object",
  properties: { verdict: { type: "string" }, reviewer: { type: "string" } },
  required: ["verdict", "reviewer"],
};

Deno.test("a typed question is repeated, under its id, until an answer fits; the skill runs only then", async () => {
  let runs = 0;
  const release = skill((task) => {
    runs++;
    if (task.answer) return `Released by ${task.answer.reviewer}`;
    return task.ask([{ text: "Release this?" }, { data: { build: 41 } }], { schema: signOff });
  });
  const store = memoryStore();
  await using agent = await agentWith([release], { store });
  await using other = await agentWith([release], { store });
  const asked = await agent.send("release");
  const { id } = requestOf(asked);
  const { parts } = asked.status.message;
  const metadata = { [STRUCTURED]: { type: "input_schema", id } };
  assertEquals(parts[2], { data: signOff, mediaType: "application/schema+json", metadata });

  const good = { verdict: "ship", reviewer: "ann" };
  const missing = await reply(other, asked, { text: "Ship it" }, tagged({ verdict: "ship" }, { id }));
  assertEquals(errorsOf(missing), {
    valid: false,
    errors: [{
      keywordLocation: "/required",
      instanceLocation: "",
      error: 'Instance does not have required property "reviewer"',
    }],
  });
  for (
    const unusable of [
      [{ text: JSON.stringify(good) }],
      [tagged(good, { id: "another" })],
      [tagged(good, { id }), tagged(good, { id })],
      [{ data: good }, { data: good }],
    ]
  ) {
    const again = await reply(other, asked, ...unusable);
    assertEquals([stateOf(again), errorsOf(again)], ["INPUT_REQUIRED", undefined]);
    assertEquals(again.status.message.parts.slice(0, -1), parts);
  }
  assertEquals(answerOf(await reply(other, asked, { data: { other: 1 } }, tagged(good, { id }))), "Released by ann");
  assertEquals(runs, 2);
});

Deno.test("a late answer is not taken for the next question, with an id or without", async () => {
  const schema = z.object({ approved: z.boolean() });
  await using agent = await agentWith([skill((task) => {
    if (!task.answer) return task.ask("Staging?", { schema });
    return task.history.length === 3 ? task.ask("Production?", { schema }) : `Production: ${task.answer.approved}`;
  })]);
  const first = await agent.send("deploy");
  const yes = { approved: true };
  const second = await reply(agent, first, { data: yes });
  for (const late of [tagged(yes, { id: requestOf(first).id }), tagged(yes), { data: yes }]) {
    const again = await reply(agent, first, late);
    assertEquals([stateOf(again), requestOf(again)], ["INPUT_REQUIRED", requestOf(second)]);
  }
  assertEquals(
    answerOf(await reply(agent, first, tagged({ approved: false }, { id: requestOf(second).id }))),
    "Production: false",
  );
});

Deno.test("a question for a person takes only an answer that is marked as a person's", async () => {
  await using agent = await agentWith([
    skill((task) => task.answer ? task.answer.text : task.ask("Sure?", { from: "person" })),
  ]);
  const asked = await agent.send("go");
  const { id, answer_from } = requestOf(asked);
  assertEquals(answer_from, "person");
  const yes = { text: "yes" };
  for (
    const part of [
      yes,
      { data: yes },
      ...[undefined, "agent", "policy", true].map((by) => tagged(yes, { id, answered_by: by })),
    ]
  ) {
    const again = await reply(agent, asked, part);
    assertEquals([stateOf(again), requestOf(again), errorsOf(again)], ["INPUT_REQUIRED", requestOf(asked), undefined]);
  }
  assertEquals(answerOf(await reply(agent, asked, tagged(yes, { id, answered_by: "person" }))), "yes");
});

Deno.test("a late typed answer is not taken for a plain question", async () => {
  await using agent = await agentWith([skill((task) => {
    if (!task.answer) return task.ask("Staging?", { schema: z.object({ approved: z.boolean() }) });
    return task.history.length === 3 ? task.ask("Production too?") : `Production: ${task.text}`;
  })]);
  const first = await agent.send("deploy");
  const parts = [{ text: "yes" }, tagged({ approved: true }, { id: requestOf(first).id })];
  await reply(agent, first, ...parts);
  await assertRejects(() => reply(agent, first, ...parts), Error, "now asks another");
  assertEquals(answerOf(await reply(agent, first, { text: "no" })), "Production: no");
});

Deno.test("a skill sees one history, whether or not its caller had to be asked again", async () => {
  const confirming = skill((task) => {
    if (task.history.length === 1) return task.ask(`${task.text}?`, { schema: signOff });
    return task.history.map(({ role, parts }) => `${role} ${parts.length}`).join();
  }, { input: orderSchema });
  await using agent = await agentWith([confirming]);
  const task = await agent.send("Bake");
  await reply(agent, task, { data: { bread: "rye" } });
  assertEquals(wordsOf(await reply(agent, task, { data: rye })), "Bake?");
  await reply(agent, task, { text: "What?" });
  await reply(agent, task, { data: { verdict: "ship" } });
  const done = await reply(agent, task, { data: { verdict: "ship", reviewer: "ann" } });
  assertEquals(answerOf(done), "user 2,agent 2,user 1");
});

Deno.test("an approval does not carry over to input that had to be given again", async () => {
  const stock = new Set(["rye", "caviar"]);
  const input = z.object({ item: z.string().refine((item) => stock.has(item)) });
  const schema = z.object({ approved: z.boolean() });
  const buy = (task) => task.answer ? `Bought ${task.input.item}` : task.ask(`Buy ${task.input.item}?`, { schema });
  await using agent = await agentWith([skill(buy, { input })]);
  const task = await agent.send("", { parts: [{ data: { item: "rye" } }] });
  stock.delete("rye");
  assertEquals(requestOf(await reply(agent, task, { data: { approved: true } })).id, "input");
  const asked = await reply(agent, task, { data: { item: "caviar" } });
  assertEquals(wordsOf(asked), "Buy caviar?");
  const done = await reply(agent, task, tagged({ approved: true }, { id: requestOf(asked).id }));
  assertEquals(answerOf(done), "Bought caviar");
});

Deno.test("a skill that takes only text takes data for its typed question, with the schema's defaults", async () => {
  const schema = z.object({
    guests: z.int().default(2),
    dishes: z.array(z.object({ hot: z.boolean().default(false) })),
  });
  const run = (task) => task.answer ? { data: task.answer } : task.ask("Which table?", { schema });
  await using agent = await agentWith([skill(run, { inputModes: ["text/plain"] })]);
  await assertRejects(() => agent.send("", { parts: [tagged({})] }), Error, "takes text/plain");
  const done = await reply(agent, await agent.send("go"), { data: { dishes: [{}, { hot: true }] } });
  assertEquals(outputOf(done), { guests: 2, dishes: [{ hot: false }, { hot: true }] });
});

Deno.test("a repeated question names every field that is wrong, once", async () => {
  const schema = z.strictObject({ guests: z.int(), host: z.strictObject({ name: z.string() }), day: z.string() });
  await using agent = await agentWith([skill((task) => task.ask("Who?", { schema: { ...z.toJSONSchema(schema) } }))]);
  const data = { guests: "two", host: { name: 1 }, day: "Friday", extra: true };
  const { errors } = errorsOf(await reply(agent, await agent.send("go"), { data }));
  assertEquals(errors.map(({ instanceLocation }) => instanceLocation), ["/guests", "/host/name", "/extra"]);
});

const modelPrice = {
  name: "price",
  description: "Prices",
  content: "350 a loaf.",
  input: orderSchema,
  output: priceSchema,
};

Deno.test("a model skill is shown its output's schema, and corrects its reply within maxTurns", async () => {
  const model = fakeModel(["It is 7.00", '{"cents":"700"}', '```json\n{"cents":700}\n```', "No", "No", "No"]);
  await using agent = await agentWith([modelPrice], { client: createClient(model.options({ maxTurns: 3 })) });
  const task = await agent.send("", { parts: [{ data: rye }] });
  assertEquals([task.artifacts.length, outputOf(task)], [1, { cents: 700 }]);
  const said = model.requests[2].body.messages.map(({ content }) => content);
  assertStringIncludes(said[0], JSON.stringify(priceSchema));
  assertEquals(said[1], JSON.stringify(rye));
  assertStringIncludes(said.at(-1), "cents: ");

  const failed = await agent.send("", { parts: [{ data: rye }] });
  assertEquals([stateOf(failed), failed.artifacts, agent.errors[0].code], ["FAILED", undefined, "MODEL_MAX_TURNS"]);
});

Deno.test("a typed skill that the model chooses gets checked input too", async () => {
  const model = fakeModel([{ calls: [{ name: "skill", args: { name: "price" } }] }, '{"cents":700}']);
  await using agent = await agentWith([modelPrice, scripted], { client: createClient(model.options()) });
  const asked = await agent.send("", { parts: [{ data: { bread: "rye" } }] });
  assertEquals([requestOf(asked).id, errorsOf(asked).valid, model.requests.length], ["input", false, 1]);
  assertEquals(outputOf(await reply(agent, asked, { data: rye })), { cents: 700 });
});
