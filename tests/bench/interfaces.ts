// The echo through each interface that users call, small and large, beside a peer or a floor.
import { createMcpHandler as createSdkHandler, McpServer } from "@modelcontextprotocol/server";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { createToolkit } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { bundle as workerBundle, startWorkerd } from "../cloudflare/workerd.ts";
import { post } from "../mcp/posts.ts";
import { run, scratch } from "../package/project.ts";
import { bundle, bundleFile, PEERS } from "../runtimes/bundle.ts";
import { openPage } from "../runtimes/chromium.ts";
import { onPath, startServer } from "../runtimes/programs.ts";
import { beside, check, HEADERS, proseOf, rpcBody, startAgent } from "./measure.ts";

const SIZES = [100, 1_000_000];

/** Sends a text straight to an agent, and checks its echo. */
async function echoAt(url, text) {
  const response = await fetch(url, { method: "POST", headers: HEADERS, body: rpcBody("SendMessage", text) });
  const echoed = (await response.json()).result.task.artifacts[0].parts[0].text;
  check(url, echoed, `echo: ${text}`);
  return echoed;
}

const BARE_CALL = `
  import { text } from "node:stream/consumers";
  const card = await (await fetch(process.argv[2] + "/.well-known/agent-card.json")).json();
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: await text(process.stdin) }] };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } });
  const response = await fetch(card.url, { method: "POST", headers: ${JSON.stringify(HEADERS)}, body });
  console.log((await response.json()).result.task.artifacts[0].parts[0].text);`;

/** The import on both runtimes, and on Node the command and the server. */
export async function installed() {
  await using folder = await scratch();
  const cwd = folder.path;
  const write = (name, text) => (writeFileSync(join(cwd, name), text), join(cwd, name));
  await run("deno", ["task", "pack", join(cwd, "callcard.tgz")]);
  write("package.json", "{}");
  await run("npm", ["install", "--prefer-offline", "./callcard.tgz", "a2a-sdk-1@npm:@a2a-js/sdk@1.3.0"], { cwd });
  const ours = write("ours.mjs", 'import "@callcard/a2a";');
  const theirs = write("theirs.mjs", 'import "a2a-sdk-1/client"; import "a2a-sdk-1/server";');
  const importing = (runtime, program, ...flags) =>
    beside(`Start ${runtime} and import / the SDK's client and server`, [1], () => ({
      ours: () => run(program, [...flags, ours]),
      theirs: () => run(program, [...flags, theirs]),
    }));
  const rows = [...await importing("Node", "node"), ...await importing("Deno", "deno", "run", "--config", PEERS)];

  await using agent = await startAgent("memory");
  write("mcp.json", JSON.stringify({ agents: { bench: { card: agent.url } } }));
  write("bare.mjs", BARE_CALL);
  rows.push(
    ...await beside("`callcard call` on Node, # characters / a bare script", SIZES, (size) => {
      write("task.txt", proseOf(size));
      const calling = (command) => async () =>
        check(command, await run("sh", ["-c", `${command} < task.txt`], { cwd }), `echo: ${proseOf(size)}\n`);
      return {
        ours: calling("node_modules/.bin/callcard call bench -"),
        theirs: calling(`node bare.mjs ${agent.url}`),
      };
    }),
  );

  await using script = await bundleFile(import.meta.resolve("./node_agents.ts"), "deno");
  await using sdkOnNode = await startServer("node", [script.path, "sdk"]);
  await using oursOnNode = await startServer("node", [script.path, "callcard"]);
  // Express takes no more than 100 kB by default.
  return rows.concat(
    await beside("Echo on Node, one at a time, # characters / the SDK on Express", [100, 60_000], (size) => ({
      ours: () => echoAt(oursOnNode.url, proseOf(size)),
      theirs: () => echoAt(sdkOnNode.url, proseOf(size)),
    })),
  );
}

export async function workers() {
  const script = await workerBundle(import.meta.resolve("./worker.ts"));
  await using workerd = await startWorkerd([{ name: "main", script }]);
  return await beside("Echo from `worker()` in workerd, # characters / a bare Worker", SIZES, (size) => ({
    ours: () => echoAt(workerd.url, proseOf(size)),
    theirs: () => echoAt(new URL("/floor", workerd.url), proseOf(size)),
  }));
}

export async function browser() {
  await using tab = await openPage(
    onPath(["chromium", "google-chrome"]),
    await bundle(import.meta.resolve("./page.ts")),
  );
  await using agent = await startAgent("forPages", tab.origin);
  await tab.page.evaluate(
    async (url) => globalThis.callers = await (await import("/script.js")).callersOf(url),
    agent.url,
  );
  return await beside("Five tool calls in Chromium, # characters / the SDK's client", SIZES, async (size) => {
    await tab.page.evaluate((text) => void (globalThis.text = text), proseOf(size));
    const inPage = async (name) => {
      for (let n = 0; n < 5; n++) {
        if (await callers[name](text) !== `echo: ${text}`) throw new Error(`${name} is wrong`);
      }
    };
    return { ours: () => tab.page.evaluate(inPage, "ours"), theirs: () => tab.page.evaluate(inPage, "theirs") };
  });
}

export async function mcp() {
  await using agent = await startAgent("memory");
  const ours = createMcpHandler(await createToolkit({ agents: [agent.url] }));
  const theirs = createSdkHandler(() => {
    const server = new McpServer({ name: "bare", version: "1" });
    server.registerTool("Bench_echo", { inputSchema: z.object({ task: z.string() }) }, async ({ task }) => ({
      content: [{ type: "text", text: await echoAt(agent.url, task) }],
    }));
    return server;
  });
  return await beside("A call through the bridge, # characters / a bare MCP server with `fetch`", SIZES, (size) => {
    const task = proseOf(size);
    const calling = (handle) => async () => {
      const request = post(undefined, { method: "tools/call", params: { name: "Bench_echo", arguments: { task } } });
      const { result } = JSON.parse(/\{.*\}/.exec(await (await handle(request)).text())[0]);
      check("The bridge", result.content[0].text.slice(0, 50), `echo: ${task}`.slice(0, 50));
    };
    return { ours: calling(ours), theirs: calling(theirs.fetch) };
  });
}
