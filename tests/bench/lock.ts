// What a lock saves at start-up.
import { createToolkit } from "@callcard/a2a";
import { sleep } from "../../src/lib/deadline.ts";
import { folderWith, stdioServer } from "../cli/kit.ts";
import { hang } from "../toolkit/peers.ts";
import { lockOf, releasedAgent } from "../toolkit/releases.ts";
import { check, ratioRow, rounds, timed } from "./measure.ts";

const DISTANCE_MS = 100;

/** Agents that are all 100 ms away. Of several, the last never answers. */
async function lockedAgents(count) {
  const agent = await releasedAgent();
  const keys = Array.from({ length: count }, (_, n) => `agent${n}`);
  const lock = await lockOf(agent, Object.fromEntries(keys.map((key) => [key, key])));
  const mcpConfig = { agents: Object.fromEntries(keys.map((key) => [key, { card: `https://${key}.example` }])) };
  const seen = { early: 0 };
  async function coldStart() {
    let requests = 0;
    // A new function has no cached cards.
    async function fetch(url, init) {
      requests++;
      if (count > 1 && String(url).includes(keys.at(-1))) return await hang(init);
      await sleep(DISTANCE_MS);
      return await agent.fetch(url, init);
    }
    await using toolkit = await createToolkit({ mcpConfig, lock, fetch });
    check("The list of tools", toolkit.tools().length, count * 2);
    seen.early += requests;
    check("The first call", (await toolkit.execute("agent0_ask", { task: "?" })).output, "answer");
  }
  return { seen, run: () => timed(coldStart) };
}

/** From starting `callcard mcp` to its answer to `tools/list`. */
async function listTools(folder, expected) {
  const clientInfo = { name: "bench", version: "1" };
  const messages = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/list" },
  ];
  const startedAt = performance.now();
  await using server = folder.spawn(["mcp"], { stdin: "open" });
  await server.type(messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""));
  const [line] = await server.until(/^.*"tools":\[.*\n/m);
  const ms = performance.now() - startedAt;
  check("The count of servers with tools", line.match(/"server\d_about"/g)?.length ?? 0, expected);
  return ms;
}

export async function lock() {
  const [many, one] = [await lockedAgents(100), await lockedAgents(1)];
  const starts = await rounds(5, { many: many.run, one: one.run });

  const mcpServers = Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`server${n}`, stdioServer()]));
  await using ten = await folderWith({ "mcp.json": { mcpServers } });
  await using none = await folderWith({ "mcp.json": {} });
  check("callcard lock", (await ten.run(["lock"])).code, 0);
  const lists = await rounds(5, { ten: () => listTools(ten, 10), none: () => listTools(none, 0) });

  const { early } = many.seen;
  const target = { atMost: 1.2 };
  return [
    { work: "Requests before the first call, 100 locked agents", figures: early, result: "", target: "0", met: !early },
    ratioRow("Cold start to first answer, 100 locked agents / one", [starts.many, starts.one], "ms", target),
    ratioRow("`callcard mcp` to its tools, ten locked servers / none", [lists.ten, lists.none], "ms", target),
  ];
}
