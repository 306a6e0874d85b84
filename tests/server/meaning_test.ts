// What a skill is given is what its caller sent, checked as its author meant.
import { assertEquals, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { z } from "zod";
import { agentTools, createClient, createToolkit, defineTool } from "../../mod.ts";
import { forgetSchemas } from "../../src/server/answer_schemas.ts";
import { isPlain } from "../../src/tool/schema/standard.ts";
import { agentWith, answerOf, message, ORIGIN, saidBy, skill, stateOf } from "./kit.ts";

const answer = (agent, task, data) => agent.send("", { taskId: task.id, parts: [{ data }] });
/** Answers as after a restart, which loses what the process kept. */
const answerLater = (agent, task, data) => (forgetSchemas(task.id), answer(agent, task, data));
const wordsOf = (task) => task.status.message.parts.map((part) => part.text ?? "").join("");
const asking = (schema) => skill((task) => task.answer ? JSON.stringify(task.answer) : task.ask("Which?", { schema }));

const refundSchema = (paid) =>
  z.object({ cents: z.int().refine((cents) => cents <= paid, "More than was paid"), on: z.string().transform(dateOf) });
const dateOf = (text) => new Date(text);
const refund = (task) =>
  task.answer
    ? `${task.answer.cents} in ${task.answer.on.getUTCFullYear()}`
    : task.ask("How much?", { schema: refundSchema(Number(task.text)) });
const on = "2026-03-01";

Deno.test("an answer is checked and transformed by the schema that its own task made", async () => {
  await using agent = await agentWith([skill(refund)]);
  const small = await agent.send("100");
  const large = await agent.send("900");
  assertStringIncludes(wordsOf(await answer(agent, small, { cents: 500, on })), "cents: More than was paid");
  assertEquals(answerOf(await answer(agent, large, { cents: 500, on })), "500 in 2026");
  assertEquals(answerOf(await answer(agent, small, { cents: 50, on })), "50 in 2026");
});

Deno.test("after a restart, a skill with retry makes its schema again, unseen and from its stored work", async () => {
  const ran = [];
  const price = defineTool({ name: "price", description: "", run: () => (ran.push("call"), "100") });
  async function* run(task) {
    if (task.answer) return yield refund(task);
    const { output } = await task.call("price");
    await task.step("mail", () => ran.push("step"));
    yield "Looking. ";
    yield task.ask("How much?", { schema: refundSchema(Number(output)) });
  }
  await using agent = await agentWith([skill(run, { retry: true })], {}, { extraTools: [price] });
  const task = await agent.send("Refund");
  assertStringIncludes(wordsOf(await answerLater(agent, task, { cents: 500, on })), "More than was paid");
  assertEquals(answerOf(await answerLater(agent, task, { cents: 50, on })), "Looking. 50 in 2026");
  assertEquals([ran, agent.errors], [["call", "step"], []]);
});

Deno.test("after a restart, a skill without retry neither runs twice nor gets an unchecked answer", async () => {
  let runs = 0;
  await using agent = await agentWith([skill((task) => (runs++, refund(task)))]);
  const task = await answerLater(agent, await agent.send("100"), { cents: 500, on });
  assertEquals([stateOf(task), runs], ["INPUT_REQUIRED", 1]);
  assertStringIncludes(agent.errors[0].message, '"retry: true"');
});

Deno.test("a plain schema gives the same verdict and value after a restart", async () => {
  const cases = [
    [z.string().regex(/^\d{3}\-\d{4}$/), "555-1234", "5551234"],
    [z.string().regex(/^[\w-.]+\_{x}$/), "my-report.pdf_{x}", "a,b_{x}"],
    [z.url(), "https://de.wikipedia.org/wiki/Köln", "Köln"],
    [z.iso.datetime({ local: true }), "2026-03-01T10:00", "2026-03-01"],
  ];
  for (const [value, good, bad] of cases) {
    await using agent = await agentWith([asking(z.object({ value, count: z.int().default(1) }))]);
    for (const send of [answer, answerLater]) {
      const task = await send(agent, await agent.send("Go"), { value: bad });
      assertEquals(stateOf(task), "INPUT_REQUIRED");
      const done = await send(agent, task, { value: good, isAdmin: true });
      assertEquals(JSON.parse(answerOf(done)), { value: good, count: 1 });
    }
  }
});

Deno.test("a schema is plain only if its JSON form leaves nothing out", () => {
  const text = z.string();
  const partial = [text.trim(), text.regex(/a/i), text.catch(""), text.refine(Boolean), z.coerce.number(), z.httpUrl()];
  for (const field of partial) assertEquals(isPlain(z.object({ list: z.array(field.nullable()) })), false);
  assertEquals(isPlain(z.object({ a: z.enum(["x"]).describe("A"), b: z.email().max(9).optional() })), true);
  assertEquals(isPlain(toStandardJsonSchema(v.object({ a: v.pipe(v.string(), v.trim()) }))), false);
});

Deno.test("a schema under another library's key is refused, on a skill and on a tool", async () => {
  for (const key of ["inputSchema", "outputSchema", "parameters"]) {
    await assertRejects(() => createToolkit({ skills: [skill(() => "", { [key]: {} })] }), Error, `not "${key}"`);
  }
  for (const key of ["input", "parameters"]) {
    assertThrows(() => defineTool({ name: "t", description: "", run() {}, [key]: {} }), Error, `not "${key}"`);
  }
});

Deno.test("a 64-bit id keeps its digits in a request and in an agent's answer", async () => {
  const ID = "1234567890123456789";
  await using agent = await agentWith([skill((task) => ({ data: task.message.parts[0].data ?? { id: ID } }))]);
  const sent = JSON.stringify({ message: message("", { parts: [{ data: { id: ID } }] }) }).replace(`"${ID}"`, ID);
  const { task } = await (await agent.request("POST", "/message:send", sent)).json();
  assertEquals(task.artifacts[0].parts[0].data, { id: ID });

  const fetch = async (url, init) => {
    const response = await agent.handler(new Request(url, init));
    return new Response((await response.text()).replaceAll(`"${ID}"`, ID), response);
  };
  const [tool] = await agentTools({ card: ORIGIN }, { fetch });
  assertEquals(JSON.parse((await tool.execute({ task: "Who?" })).output), { id: ID });
});

Deno.test("a file, a request or a card that is not UTF-8 is refused with the reason", async () => {
  const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
  const client = createClient({ baseUrl: ORIGIN, style: "openai", model: "m", fetch: () => Promise.reject() });
  await using agent = await agentWith([{ name: "sum", description: "Sums", content: "Sum up." }], { client });
  const parts = [{ raw: btoa("Tromsø;12 £"), filename: "sales.csv", mediaType: "text/csv" }];
  assertStringIncludes(saidBy(await agent.send("", { parts })), 'The file "sales.csv" is not UTF-8');

  const body = latin1(JSON.stringify({ message: message("Tromsø") }));
  const response = await agent.request("POST", "/message:send", ReadableStream.from([body]));
  assertEquals(response.status, 400);
  assertStringIncludes(await response.text(), "not UTF-8");

  const card = latin1(JSON.stringify({ ...await agent.card(), name: "Tromsø" }));
  const fetch = () => Promise.resolve(new Response(card));
  await assertRejects(() => agentTools({ card: ORIGIN }, { fetch }), Error, "not UTF-8");
});

Deno.test("a stream that is not UTF-8 is an error, not an answer with its letters replaced", async () => {
  await using agent = await agentWith([skill(() => "Troms~")]);
  const fetch = async (url, init) => {
    const response = await agent.handler(new Request(url, init));
    return new Response((await response.bytes()).map((byte) => byte === 0x7e ? 0xf8 : byte), response);
  };
  const [tool] = await agentTools({ card: ORIGIN }, { fetch });
  const { isError, output } = await tool.execute({ task: "Where?" });
  assertEquals([isError, output.includes("not UTF-8")], [true, true], output);
});

Deno.test("a 64-bit bound on a card stays a number, while a default keeps its digits", async () => {
  const input = { type: "object", properties: { id: { maximum: 111, default: 111 } } };
  await using agent = await agentWith([skill(() => "", { input })]);
  const card = JSON.stringify(await agent.card()).replaceAll(":111", ":9223372036854775807");
  const [tool] = await agentTools({ card: ORIGIN }, { fetch: () => Promise.resolve(new Response(card)) });
  assertStringIncludes(JSON.stringify(tool.inputSchema), `"maximum":${2 ** 63},"default":"9223372036854775807"`);
});
