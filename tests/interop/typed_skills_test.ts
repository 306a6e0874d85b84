// The official clients, which know neither draft extension, against a typed skill.
import { assertEquals } from "@std/assert";
import * as v1 from "a2a-sdk-1";
import * as v1Client from "a2a-sdk-1/client";
import * as v03Client from "a2a-sdk-0.3/client";
import { z } from "zod";
import { createToolkit, defineSkill, serve } from "../../mod.ts";

const input = z.strictObject({
  order: z.string().regex(/^[A-Z]\d+$/).describe("The order's number"),
  items: z.array(z.object({ sku: z.string(), count: z.int().min(0).default(0) })).default([]),
  note: z.string().nullable().default(null),
});
const refund = defineSkill({
  name: "refund",
  description: "Refunds an order",
  input,
  output: z.object({ order: z.string(), cents: z.int() }),
  run(task) {
    if (!task.answer) return task.ask("How much?", { schema: z.object({ cents: z.int() }) });
    return { order: task.input.order, cents: task.answer.cents };
  },
});

async function refundAgent() {
  return await serve(await createToolkit({ skills: [refund] }), "127.0.0.1:0", { a2a: { name: "Desk" } });
}

const CLIENTS = {
  async "1.0"(url) {
    const client = await new v1Client.ClientFactory().createFromUrl(url);
    return async (data, taskId?) => {
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ data }], taskId };
      return v1.Task.toJSON(await client.sendMessage(v1.SendMessageRequest.fromJSON({ message })));
    };
  },
  async "0.3"(url) {
    const client = await new v03Client.ClientFactory().createFromUrl(url);
    return (data, taskId?) => {
      const parts = [{ kind: "data", data }];
      return client.sendMessage({
        message: { kind: "message", messageId: crypto.randomUUID(), role: "user", parts, taskId },
      });
    };
  },
};

for (const [version, connect] of Object.entries(CLIENTS)) {
  Deno.test(`the official ${version} client calls a typed skill and answers its typed question`, async () => {
    await using agent = await refundAgent();
    const send = await connect(agent.url);
    const { id, status } = await send({ order: "A7" });
    assertEquals(status.message.parts[1].data.required, ["cents"]);
    const repeated = await send({ cents: "all" }, id);
    assertEquals(repeated.status.message.parts.at(-1).data.errors[0].instanceLocation, "/cents");
    assertEquals((await send({ cents: 450 }, id)).artifacts[0].parts[0].data, { order: "A7", cents: 450 });
  });
}

Deno.test("a Zod schema reaches a tool through the official card parser unchanged", async () => {
  await using agent = await refundAgent();
  const card = v1.AgentCard.toJSON(await new v1Client.DefaultAgentCardResolver().resolve(agent.url));
  const expected = JSON.parse(JSON.stringify(z.toJSONSchema(input, { io: "input" })));
  assertEquals(card.capabilities.extensions[0].params.schemas[0].schema, expected);

  await using toolkit = await createToolkit({ agents: [agent.url], fetch: () => Promise.resolve(Response.json(card)) });
  const [data] = toolkit.get("Desk_refund").inputSchema.properties.data.anyOf;
  assertEquals([data.properties, data.required, data.additionalProperties], [expected.properties, ["order"], false]);
});
