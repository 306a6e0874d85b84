import { assertEquals, assertMatch } from "@std/assert";
import { createToolkit } from "@callcard/a2a";
import { MEDIA_TYPE_SCHEMAS } from "../../src/protocol/extensions/media_type_schemas.ts";
import { CARD_URL, fakeAgent, task, v1Card } from "../client/fake_agent.ts";

const mediaType = "application/vnd.example.share+json";
const schema = { type: "object", properties: { each: { type: "integer" } }, required: ["each"] };
const card = v1Card({
  skills: [{ id: "split", outputModes: [mediaType] }],
  capabilities: { extensions: [{ uri: MEDIA_TYPE_SCHEMAS, params: { schemas: [{ mediaType, schema }] } }] },
});

async function resultOf(state, part, options) {
  const { fetch } = fakeAgent(() => task(state, { artifacts: [{ artifactId: "a", parts: [part] }] }), card);
  const toolkit = await createToolkit({ agents: [CARD_URL], fetch, ...options });
  return await toolkit.tools()[0].execute({ task: "Split" });
}

Deno.test("an answer that breaks the output schema is an error that keeps the answer, but gives no data", async () => {
  for (const [part, why] of [[{ data: { perPerson: 5 } }, /property "each"/], [{ text: "perPerson" }, /no data/]]) {
    const { output, isError, metadata } = await resultOf("completed", part);
    assertEquals([isError, metadata.code, metadata.data], [true, "OUTPUT_MISMATCH", undefined]);
    assertMatch(output, why);
    assertMatch(output, /Its answer was:\n.*perPerson/);
  }
});

Deno.test("middleware sees the error", async () => {
  const middleware = [async (call, next) => ({ output: (await next(call)).metadata.code, isError: false })];
  assertEquals((await resultOf("completed", { data: {} }, { middleware })).output, "OUTPUT_MISMATCH");
});

Deno.test("an answer that fits passes, as data or as JSON text, and so does a question", async () => {
  for (const part of [{ data: { each: 5 } }, { text: '{"each":5}' }]) {
    const { isError, metadata } = await resultOf("completed", part);
    assertEquals([isError, metadata.data], [false, { each: 5 }]);
  }
  assertEquals((await resultOf("input-required", { text: "For how many?" })).isError, false);
});
