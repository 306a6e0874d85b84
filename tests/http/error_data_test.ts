import { assertEquals, assertRejects } from "@std/assert";
import { CallcardError, connect, createClient, createToolkit } from "../../mod.ts";
import { mcp } from "../../src/mcp/mod.ts";
import { CARD_URL, fakeAgent, http, ORIGIN, rpcError } from "../client/fake_agent.ts";

const busy = () => http(429, "Slow down", { "retry-after": "3600" });
const fetch = () => Promise.resolve(busy());

async function send(reply) {
  const connection = await connect({ card: CARD_URL }, { fetch: fakeAgent(reply).fetch });
  return await connection.send("hi");
}

const failures = {
  "an agent": { subject: "Desk", prefix: 'Cannot call agent "Desk": ', fail: () => send(busy) },
  "an agent's card, at each of its paths": {
    prefix: "Cannot call agent: ",
    fail: () => connect({ card: ORIGIN }, { fetch }),
  },
  "a token endpoint": {
    prefix: "Cannot call agent: ",
    fail: () => connect({ card: CARD_URL, oauth: { tokenUrl: ORIGIN, clientId: "a", clientSecret: "b" } }, { fetch }),
  },
  "an MCP server": {
    subject: "srv",
    prefix: `Cannot connect to MCP server "srv" at "${ORIGIN}": `,
    fail: () => mcp("srv", { type: "http", url: ORIGIN }, { fetch, env: {} }),
  },
  "a model": {
    subject: "small",
    prefix: 'No answer from model "small": ',
    fail: () => createClient({ baseUrl: ORIGIN, style: "openai", model: "small", fetch }).run("hi"),
  },
  "a config's URL": { prefix: "", fail: () => createToolkit({ mcpConfig: `${ORIGIN}/mcp.json`, fetch }) },
};

for (const [what, { subject, prefix, fail }] of Object.entries(failures)) {
  Deno.test(`a 429 from ${what} gives an error with its subject, reason, status and wait`, async () => {
    const error = await assertRejects(fail, CallcardError);
    assertEquals([error.subject, error.status, error.retryAfterMs], [subject, 429, 3_600_000]);
    assertEquals(error.message, prefix + error.reason);
  });
}

Deno.test("an agent's error holds what the agent answered", async () => {
  const failed = await assertRejects(() => send(() => http(500, "boom")));
  assertEquals([failed.answered, failed.status], ['HTTP 500 "boom"', 500]);
  const refused = await assertRejects(() => send(() => rpcError(-32603, "boom")));
  assertEquals([refused.answered, refused.status, refused.subject], ['INTERNAL_ERROR "boom"', undefined, "Desk"]);
});

Deno.test("an error made with a code, a message and a cause has the message as its reason", () => {
  const error = new CallcardError("MY_OWN", "It broke", { cause: 1 });
  assertEquals([error.code, error.reason, error.cause, error.subject], ["MY_OWN", "It broke", 1, undefined]);
});
