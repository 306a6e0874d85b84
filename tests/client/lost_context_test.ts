import { assertEquals } from "@std/assert";
import { done, fakeTool, http, rpcError } from "./fake_agent.ts";

const NOTE = "(The agent has lost this conversation, and knows none of its earlier messages)";

/** Calls an agent once, and twice more after it has begun to answer its first context with `refusal`. */
async function afterLoss(refusal, ctx = {}) {
  const { run, calls } = await fakeTool(({ params: { message } }) => {
    if (message.contextId === "old") return refusal();
    return { ...done(), contextId: calls.length === 1 ? "old" : "new" };
  });
  const conversation = {};
  await run({ task: "hi" }, { conversation });
  const results = [
    await run({ task: "more" }, { conversation, ...ctx }),
    await run({ task: "more" }, { conversation }),
  ];
  return { results, contexts: calls.slice(1).map(({ params }) => params.message.contextId) };
}

Deno.test("a message whose context is refused starts a new one, and its reader is told", async () => {
  for (const refusal of [() => rpcError(-32602), () => rpcError(-32001), () => http(404), () => http(410)]) {
    const { results, contexts } = await afterLoss(refusal);
    assertEquals([results.map(({ output }) => output), contexts], [[`${NOTE}\nok`, "ok"], ["old", undefined, "new"]]);
  }
});

Deno.test("a message that may have run in a lost context is not sent again, and the next starts a new one", async () => {
  const { results: [first, second], contexts } = await afterLoss(() => rpcError(-32603, "Context old not found"));
  assertEquals([first.isError, first.output.startsWith(NOTE), second.output], [true, true, "ok"]);
  assertEquals(contexts, ["old", undefined]);
});

Deno.test("a context is kept through other failures, and one that the caller chose is never left", async () => {
  for (const refusal of [() => rpcError(-32603, "Out of memory"), () => http(403), () => http(429)]) {
    assertEquals((await afterLoss(refusal)).contexts, ["old", "old"]);
  }
  const { results } = await afterLoss(() => rpcError(-32602), { contextId: "old" });
  assertEquals(results[0].metadata.code, "INVALID_PARAMS");

  const { run, calls } = await fakeTool(({ params }) =>
    params.message.parts[0].text === "bad" ? rpcError(-32602) : done()
  );
  const conversation = {};
  const outputs = [];
  for (const task of ["hi", "bad", "hi"]) outputs.push((await run({ task }, { conversation })).output);
  assertEquals([outputs.join().includes(NOTE), calls.at(-1).params.message.contextId], [false, "c1"]);
});
