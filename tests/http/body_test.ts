// Each `fetch` here ignores its signal once it has answered, as Deno's does after a garbage collection.
import { assertEquals, assertRejects } from "@std/assert";
import { agentTools, createToolkit } from "../../mod.ts";
import { mcp } from "../../src/mcp/mod.ts";
import { CARD_URL, fakeTool, frame, ORIGIN, STREAMING, task } from "../client/fake_agent.ts";

/** A body that stalls after `opening`. `reading` resolves when more is asked of it, and `canceled` when it is let go. */
function stalled(type, opening = "{") {
  const [reading, canceled] = [Promise.withResolvers(), Promise.withResolvers()];
  const body = new ReadableStream({
    start: (controller) => controller.enqueue(new TextEncoder().encode(opening)),
    pull: () => reading.resolve(),
    cancel: () => canceled.resolve(),
  }, { highWaterMark: 0 });
  const response = new Response(body, { headers: { "content-type": type } });
  return { response, reading: reading.promise, canceled: canceled.promise };
}

Deno.test("a call that times out lets go of its stream or its answer", async () => {
  for (const body of [stalled("text/event-stream", frame(task("working"))), stalled("application/json")]) {
    const { run } = await fakeTool([body.response], { card: STREAMING });
    assertEquals((await run({ task: "hi" }, { timeout: 50 })).metadata.code, "TIMEOUT");
    await body.canceled;
  }
});

const oauth = { tokenUrl: `${ORIGIN}/token`, clientId: "id", clientSecret: "secret" };
const loads = {
  "a card": (options) => agentTools({ card: CARD_URL }, options),
  "a token": (options) => agentTools({ card: CARD_URL, oauth }, options),
  "a config": (options) => createToolkit({ mcpConfig: `${ORIGIN}/mcp.json`, ...options }),
  "an MCP server": (options) => mcp("srv", { type: "http", url: ORIGIN }, options),
};

for (const [what, load] of Object.entries(loads)) {
  Deno.test(`giving up on ${what} lets go of its body`, async () => {
    const body = stalled("application/json");
    const abort = new AbortController();
    body.reading.then(() => abort.abort());
    await assertRejects(() => load({ fetch: () => Promise.resolve(body.response), signal: abort.signal }));
    await body.canceled;
  });
}
