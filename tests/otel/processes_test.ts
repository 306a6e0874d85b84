import { assertEquals, assertStringIncludes } from "@std/assert";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { createToolkit } from "../../mod.ts";
import { otel } from "../../src/otel/mod.ts";
import { script } from "../mcp/connections.ts";
import { read } from "../package/project.ts";
import { exportSpans, traceIdsOf, treeOf } from "./spans.ts";

/** Starts hop.ts. `stop()` ends it, and gives its spans. */
async function startHop(...words) {
  const { command, args } = script("../otel/hop.ts", ...words);
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"], timeout: 120_000 });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const { value: url } = await lines.next();
  function stop() {
    child.stdin.end();
    return Array.fromAsync(lines, (line) => JSON.parse(line));
  }
  return { url, stop, [Symbol.dispose]: () => child.kill() };
}

Deno.test("a request through three agents in processes of their own is one trace, as the docs show it", async () => {
  const spans = [];
  exportSpans((span) => spans.push(span));
  using stock = await startHop("Stock");
  using orders = await startHop("Orders", "Stock", stock.url);
  using desk = await startHop("Desk", "Orders", orders.url);
  await using toolkit = await createToolkit({ agents: [desk.url], telemetry: otel() });
  assertEquals((await toolkit.execute("Desk_help", { task: "Where is it?" })).output, "Sorry, try again later");

  for (const hop of [desk, orders, stock]) spans.push(...await hop.stop());
  assertEquals(traceIdsOf(spans).length, 1);
  assertStringIncludes(read("docs/debugging.md"), `\`\`\`text\n${treeOf(spans).join("\n")}\n\`\`\``);
});
