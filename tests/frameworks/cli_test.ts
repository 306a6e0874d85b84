import { assertEquals } from "@std/assert";
import { fileURLToPath } from "node:url";
import { spawnAdkAgent } from "./adk_process.ts";
import { startMastraAgent } from "./mastra_agent.ts";
import { FRAMEWORK_PERMISSIONS } from "./permissions.ts";
import { startStrandsAgent } from "./strands_agent.ts";
import { startVoltAgent } from "./volt_agent.ts";

const folder = import.meta.dirname!;
const cli = fileURLToPath(import.meta.resolve("@callcard/a2a/cli"));

/** Runs the command in this folder, which has no `mcp.json`. */
async function callcard(...args: string[]) {
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "--quiet", "--config", "../../deno.json", ...FRAMEWORK_PERMISSIONS, cli, ...args],
    cwd: folder,
  }).output();
  const decoder = new TextDecoder();
  return { code, stdout: decoder.decode(stdout), stderr: decoder.decode(stderr) };
}

const agents = { ADK: spawnAdkAgent, Strands: startStrandsAgent, Mastra: startMastraAgent, VoltAgent: startVoltAgent };

for (const [name, start] of Object.entries(agents)) {
  Deno.test(`${name}: "call URL TEXT" prints exactly the answer of an agent that thinks and uses a tool`, async () => {
    await using agent = await start();
    const { code, stdout, stderr } = await callcard("call", agent.url, "tool");
    assertEquals({ code, stdout }, { code: 0, stdout: "It is sunny in Oslo.\n" }, stdout + stderr);
  });

  Deno.test(`${name}: "check URL" finds nothing that stops a call`, async () => {
    await using agent = await start();
    const { code, stdout, stderr } = await callcard("check", agent.url, "--json");
    assertEquals([code, JSON.parse(stdout).entries[0].verdict], [0, "works"], stdout + stderr);
  });
}
