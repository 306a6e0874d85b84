import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { MEDIA_TYPE_SCHEMAS } from "../../src/protocol/extensions/media_type_schemas.ts";
import { CARD_URL, done, fakeAgent, v1Card } from "../client/fake_agent.ts";
import { listening } from "./official_server.ts";
import { pendingQuestion } from "../../src/mcp/serving/question.ts";
import { questionOf } from "../../src/tool/converse.ts";
import { httpClient, replyToOf, REVISIONS, textOf, waitForOf } from "./clients.ts";
import { bridgedDesk } from "./desk.ts";

const refund = (client, order) => client.call("Desk_refund", { data: { order } });
const filled = (content) => ({ action: "accept", content });

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`a typed skill's schemas are listed, and its answer is structured content (${revision})`, async () => {
    await using desk = await bridgedDesk();
    const client = await desk.client({ mode });
    const { inputSchema, outputSchema } = client.tools.find(({ name }) => name === "Desk_refund");
    assertStringIncludes(JSON.stringify(inputSchema.properties.data), '"order":{"type":"string"}');
    assertEquals(outputSchema.anyOf[0].properties.code, { type: "string" });
    assertEquals((await refund(client, "7")).structuredContent, { paid: { cents: 100 }, code: "R1" });
    // Before 2026, structured content had to be an object.
    const orders = mode === "legacy" ? { result: ["a", "b"] } : ["a", "b"];
    assertEquals((await client.call("Desk_list", { task: "all" })).structuredContent, orders);
  });

  Deno.test(`the official client takes a typed skill's question and its failure (${revision})`, async () => {
    await using desk = await bridgedDesk();
    const client = await desk.client({ mode });
    const asked = await refund(client, "unclear");
    assertEquals([asked.isError, asked.structuredContent], [false, { text: textOf(asked) }]);
    const answered = await client.call("Desk_refund", { replyTo: replyToOf(asked), data: { cents: 55 } });
    assertEquals(answered.structuredContent.paid, { cents: 55 });
    const failed = await refund(client, "lost");
    assertEquals([failed.isError, failed.structuredContent], [true, undefined]);
  });

  Deno.test(`a typed question is a form, which comes again until it is filled in well (${revision})`, async () => {
    await using desk = await bridgedDesk();
    const forms = [];
    const onForm = (form) => filled({ cents: forms.push(form) === 1 ? 7 : 10 });
    const result = await refund(await desk.client({ mode, onForm }), "unclear");
    assertEquals(result.structuredContent.paid, { cents: 10 });
    assertEquals(forms.map(({ requestedSchema }) => requestedSchema.properties.cents.type), ["integer", "integer"]);
    assertEquals(forms[0].message, "Desk asks: How much?");
    assertStringIncludes(forms[1].message, "multiple of 5");
  });

  Deno.test(`a form counts as a person, and a model's answer only brings the form back (${revision})`, async () => {
    await using desk = await bridgedDesk();
    const replies = [{ action: "cancel" }, { action: "decline" }, filled({ approved: false })];
    const client = await desk.client({ mode, onForm: () => replies.shift() });
    const id = waitForOf(await client.call("Desk_deploy", { task: "Ship it" }));
    const refused = await client.call("Desk_deploy", { replyTo: id, data: { approved: true } });
    assertStringIncludes(textOf(refused), "declined to answer");
    assertEquals(textOf(await client.call("Desk_deploy", { waitFor: id })), "Left alone");
    assertEquals(desk.deploys, [false]);
  });

  Deno.test(`with no forms, the model cannot answer for the user, who is given a command (${revision})`, async () => {
    await using desk = await bridgedDesk();
    const client = await desk.client({ mode });
    const asked = await client.call("Desk_deploy", { task: "Ship it" });
    const replyTo = waitForOf(asked);
    for (const args of [{ task: "yes" }, { data: { approved: true }, answeredBy: "person" }]) {
      assert((await client.call("Desk_deploy", { replyTo, ...args })).isError);
    }
    assertEquals(desk.deploys, []);

    const [, name, taskId] = /callcard call (\S+) --reply-to=(\S+)/.exec(textOf(asked));
    await desk.toolkit.execute(name, { replyTo: taskId, data: { approved: true } }, { answeredBy: "person" });
    assertEquals([textOf(await client.call("Desk_deploy", { waitFor: replyTo })), desk.deploys], ["Deployed", [true]]);
  });
}

Deno.test("a task's id stays one word in the command that the user is given", () => {
  const taskId = "a'; $(b)";
  const metadata = { state: "input-required", taskId, next: { replyTo: taskId }, answerFrom: "person" };
  const { question } = pendingQuestion({ name: "Desk_deploy" }, questionOf({ output: "Deploy?", metadata }), false);
  assertStringIncludes(question.output, `'--reply-to=a'\\''; $(b)' `);
});

Deno.test("the official client gets an agent's answer, whatever the output schema on its card", async () => {
  const codes = ["^a", "^b"].map((pattern) => ({ type: "string", pattern }));
  const cases = [
    [{ type: "int", required: true }, 1],
    [{ $ref: "#/properties/value" }, 1],
    [{ oneOf: codes }, "a"],
    [{ not: codes[1] }, "a"],
    [{ const: { pattern: "x" } }, { pattern: "x" }],
    [{ type: "string", format: "date-time" }, "2026-01-01T10:00:00"],
    [{ type: "integer" }, "many", "an error"],
  ];
  const $schema = "http://json-schema.org/draft-04/schema#";
  for (const [member, value, expected = { value }] of cases) {
    const mediaType = "application/vnd.example.count+json";
    const schemas = [{ mediaType, schema: { $schema, type: "object", properties: { value: member } } }];
    const extensions = [{ uri: MEDIA_TYPE_SCHEMAS, params: { schemas } }];
    const card = v1Card({ skills: [{ id: "count", outputModes: [mediaType] }], capabilities: { extensions } });
    const { fetch } = fakeAgent(() => ({ ...done(), artifacts: [{ parts: [{ data: { value } }] }] }), card);
    const handler = createMcpHandler(await createToolkit({ agents: [CARD_URL], fetch }));
    await using stack = new AsyncDisposableStack();
    const { url } = stack.use(listening(handler));
    stack.defer(handler.close);
    const client = stack.use(await httpClient(url));
    const [{ name }] = (await client.listTools()).tools;
    const { isError, structuredContent } = await client.callTool({ name, arguments: { task: "Count" } });
    assertEquals(isError ? "an error" : structuredContent, expected);
  }
});
