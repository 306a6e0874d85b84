import { existsSync } from "node:fs";
import type { ListenAddress } from "../adapters/listener.ts";
import { startNodeServer } from "../adapters/node/server.ts";
import { serveAgent } from "../adapters/serve_agent.ts";
import type { Fetch } from "../http/fetch.ts";
import { ConfigError, messageOf } from "../lib/errors.ts";
import type { TaskReport } from "../server/options.ts";
import { type AgentProfile, checkedProfile } from "../server/profile.ts";
import { UNNAMED } from "../server/store_name.ts";
import { toolNames } from "../tool/names.ts";
import { createToolkit } from "../toolkit/create_toolkit.ts";
import { checkSkills } from "../toolkit/skill_tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { listed, onlyPositional, portOf, UsageError } from "./arguments.ts";
import { chooseConfig, DEFAULT_CONFIG, entryKey } from "./config.ts";
import { type Cli, interruption, untilAborted } from "./context.ts";
import { explainListening, exposureOf, leadsTo } from "./exposure.ts";
import { joinParent, serveWatching, startChild } from "./serve/child.ts";
import { chooseModel } from "./serve/model.ts";
import { needsProjectConfig } from "./serve/project.ts";
import { gatherSkills, placeOf } from "./serve/skills.ts";
import { defaultFile, openStore } from "./serve/store.ts";
import { oneLine, type Span, stateStyle } from "./terminal.ts";
import { commandTelemetry, openToolkit } from "./toolkit.ts";

/** `--host` may bring its own port, and an IPv6 address may come without its brackets. */
function addressText(cli: Cli): string {
  const host = cli.get("host") ?? "127.0.0.1";
  const port = portOf(cli);
  if (!/^(\[.*\]|[^:]*):\d+$/.test(host)) return `${/^[^[]*:.*:/.test(host) ? `[${host}]` : host}:${port ?? 8080}`;
  if (port !== undefined) throw new UsageError("The port is given twice: in --host and with --port");
  return host;
}

/** A `fetch` that refuses this server's own address, so that its model cannot hand a task back to itself. */
function fetchExcept(own: ListenAddress, fetch: Fetch): Fetch {
  const refusal = new ConfigError("CONFIG_INVALID", "it is the agent that is being served, so it is left out");
  return (url, init) => leadsTo(own, url) ? Promise.reject(refusal) : fetch(url, init);
}

function logTask(cli: Cli, { taskId, skill, state, ms, usage }: TaskReport): void {
  const tokens = usage.totalTokens > 0 ? `, ${usage.totalTokens} tokens` : "";
  const time: Span = [new Date().toTimeString().slice(0, 8), "dim"];
  const facts: Span = [` in ${Math.round(ms)} ms${tokens} (task ${taskId})\n`, "dim"];
  cli.stderr.write(time, ` ${oneLine(skill ?? "no skill")} `, [state, stateStyle(state)], facts);
}

function logError(cli: Cli, error: unknown, { taskId }: { taskId?: string } = {}): void {
  if (error instanceof ConfigError && error.code === "NO_DEFAULT_SKILL") return cli.stderr.warning(error.message);
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  cli.stderr.error(`${taskId ? `Task ${taskId}: ` : ""}${messageOf(error)}${cause}${placeOf(cli, error)}`);
}

interface Served {
  url: string;
  a2a: AgentProfile;
  toolkit: Toolkit;
  headers?: Record<string, string>;
  model?: string;
  store: string;
}

/** Says what is served, where, and how to call it. */
function announce(cli: Cli, { url, a2a, toolkit, headers, model, store }: Served): void {
  const { name = "Agent" } = a2a;
  const hidden = a2a.extendedCard?.skills ?? [];
  const skills = a2a.skills ?? toolkit.skills().map((skill) => skill.name).filter((skill) => !hidden.includes(skill));
  const tools = toolkit.tools().filter(({ source }) => source !== "skill").map((tool) => tool.name);
  const card = `${url}/.well-known/agent-card.json`;
  const entry = { card: a2a.url ?? url, ...headers && { headers } };
  if (cli.has("json")) return cli.stdout.json({ name, url, card, skills, tools, model, store, entry }, 0);

  cli.stdout.write("Serving ", [oneLine(name), "bold"], " at ", [url, "cyan"], "\n");
  const access = headers ? `callers must send ${headers.Authorization}` : "no token is needed";
  const usable = listed(tools) || (model && "none");
  cli.stdout.facts({ card, skills: skills.join(", "), model, tools: usable, store, access });

  const line = oneLine(`"${entryKey(name)}": ${JSON.stringify(entry, null, 1)}`);
  cli.stdout.line(`\nTo call it, add this under "agents" in mcp.json:\n  ${line}`);
  if (headers) return;
  const tool = skills.length > 1 ? toolNames(name, skills).slice(0, 1) : [];
  cli.stdout.line(`or run:\n  ${cli.command("call", url, ...tool, "Hello")}`);
}

async function serveHere(cli: Cli, module: string | undefined, folders: string[]): Promise<number> {
  const where = addressText(cli);
  const { address, auth, headers } = exposureOf(cli, where);
  const config = cli.has("config") || existsSync(cli.path(DEFAULT_CONFIG)) ? await chooseConfig(cli) : undefined;
  const onError = (error: unknown, where?: { taskId?: string }): void => logError(cli, error, where);
  // One skill's stray error must not end the tasks of every caller.
  for (const event of ["unhandledRejection", "uncaughtException"]) cli.io.signals.on(event, (error) => onError(error));
  const skills = await gatherSkills(cli, module, folders);
  checkSkills(skills);
  const model = chooseModel(cli, skills);

  const signal = interruption(cli);
  cli.stderr.status("Loading…");
  // A config is often shared with an editor, so its programs are started only for a model, or when asked for.
  const servers = model || cli.has("mcp") ? {} : { mcp: undefined };
  const toolkit = config
    ? await openToolkit(cli, config, { skills, signal, fetch: fetchExcept(address, config.remote.fetch), ...servers })
    : await createToolkit({ skills, telemetry: await commandTelemetry(cli) });
  const a2a = checkedProfile({ ...toolkit.profile(), ...cli.has("name") && { name: cli.get("name") } });

  const location = cli.get("store") ?? defaultFile(cli, module ?? folders[0]);
  const storage = await openStore(cli, location, cli.get("namespace"));
  // A file that is named after the module is that module's, even when all of its skills have changed.
  const renamedFrom = cli.get("renamed-from") ?? (cli.has("store") || a2a.name ? undefined : UNNAMED);
  cli.cleanUps.push(() => storage.store.close());
  const onTask = (report: TaskReport): void => logTask(cli, report);
  const options = { a2a, auth, client: model?.client, store: storage.store, onTask, onError, renamedFrom };
  // On Deno too: `Deno.serve` refuses the `Upgrade: h2c` that Java's clients send with every request over plain http.
  const agent = await serveAgent(startNodeServer, toolkit, where, options)
    .catch((error) => explainListening(error, address, "--port"));
  cli.stderr.clearStatus();
  announce(cli, { url: agent.url, a2a, toolkit, headers, model: model?.description, store: storage.description });

  await untilAborted(signal);
  cli.stderr.line("Stopping: running tasks get 10 s to finish. Ctrl-C again ends them now", "dim");
  await agent.stop();
  return 0;
}

export async function run(cli: Cli): Promise<number> {
  const module = onlyPositional(cli);
  const skillFolders = cli.all("skills");
  if (!module && skillFolders.length === 0) {
    throw new UsageError("There is nothing to serve: give a MODULE or --skills DIR");
  }
  if (joinParent()) return await serveHere(cli, module, skillFolders);
  if (cli.has("watch")) return await serveWatching(cli, module, interruption(cli));
  if (!module || !needsProjectConfig(cli.path(module))) return await serveHere(cli, module, skillFolders);
  const stopped = untilAborted(interruption(cli));
  const child = await startChild(cli, module);
  stopped.then(child.stop);
  return await child.ended;
}
