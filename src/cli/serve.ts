import { existsSync } from "node:fs";
import process from "node:process";
import type { ListenAddress } from "../adapters/listener.ts";
import { serveAgent } from "../adapters/serve_agent.ts";
import { ConfigError, messageOf } from "../lib/errors.ts";
import type { Fetch } from "../http/fetch.ts";
import type { TaskReport } from "../server/options.ts";
import { checkedProfile } from "../server/profile.ts";
import { UNNAMED } from "../server/store_name.ts";
import { createToolkit } from "../toolkit/create_toolkit.ts";
import { checkSkills } from "../toolkit/skill_tool.ts";
import { type CommandLine, onlyPositional, UsageError } from "./arguments.ts";
import { closeAtEnd } from "./closing.ts";
import { chooseConfig, DEFAULT_CONFIG, openToolkit } from "./config.ts";
import { explainListening, exposureOf, leadsTo } from "./exposure.ts";
import { interruption, untilAborted } from "./interrupt.ts";
import { oneLine } from "./printable.ts";
import { announce } from "./serve/announce.ts";
import { joinParent, startChild } from "./serve/child.ts";
import { chooseModel } from "./serve/model.ts";
import { needsProjectConfig } from "./serve/project.ts";
import { gatherSkills, placeOf } from "./serve/skills.ts";
import { defaultFile, openStore } from "./serve/store.ts";
import { serveWatching } from "./serve/watch.ts";
import { startServer } from "./start_server.ts";
import { commandTelemetry } from "./telemetry.ts";
import { stderr } from "./terminal.ts";
import { isUrl } from "./url.ts";

/** `--host` may bring its own port, and an IPv6 address may come without its brackets. */
function addressText(args: CommandLine): string {
  const host = args.get("host") ?? "127.0.0.1";
  const port = args.get("port");
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 65536)) {
    throw new UsageError(`--port must be a number from 0 to 65535, not ${JSON.stringify(port)}`);
  }
  const hasPort = /^(\[.*\]|[^:]*):\d+$/.test(host);
  if (!hasPort) {
    const isBareIpv6 = /^[^[]*:.*:/.test(host);
    return `${isBareIpv6 ? `[${host}]` : host}:${port ?? 8080}`;
  }
  if (port !== undefined) throw new UsageError("The port is given twice: in --host and with --port");
  return host;
}

/** A `fetch` that refuses this server's own address, so that its model cannot hand a task back to itself. */
function fetchExcept(own: ListenAddress, fetch: Fetch): Fetch {
  const refusal = new ConfigError("OWN_ENTRY", "it is the agent that is being served, so it is left out");
  return (url, init) => leadsTo(own, url) ? Promise.reject(refusal) : fetch(url, init);
}

function logTask({ taskId, skill, state, ms, usage }: TaskReport): void {
  const tokens = usage.totalTokens > 0 ? `, ${usage.totalTokens} tokens` : "";
  const time = new Date().toTimeString().slice(0, 8);
  const style = state === "completed" ? "green" : state === "failed" ? "red" : "yellow";
  const facts = ` in ${Math.round(ms)} ms${tokens} (task ${taskId})`;
  stderr.write([time, "dim"], ` ${oneLine(skill ?? "no skill")} `, [state, style], [facts, "dim"], "\n");
}

function logError(error: unknown, { taskId }: { taskId?: string } = {}): void {
  if (error instanceof ConfigError && error.code === "NO_DEFAULT_SKILL") return stderr.warning(error.message);
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  stderr.error(`${taskId ? `Task ${taskId}: ` : ""}${messageOf(error)}${cause}${placeOf(error)}`);
}

/** One skill's stray error must not end the tasks of every caller. */
function surviveStrayErrors(): void {
  process.on("unhandledRejection", (error) => logError(error));
  process.on("uncaughtException", (error) => logError(error));
}

async function serveHere(args: CommandLine, module: string | undefined, folders: string[]): Promise<number> {
  const where = addressText(args);
  const { address, auth, headers } = exposureOf(args, where);
  const config = args.has("config") || existsSync(DEFAULT_CONFIG) ? chooseConfig(args) : undefined;
  surviveStrayErrors();
  const skills = await gatherSkills(module, folders);
  checkSkills(skills);
  const model = chooseModel(args, skills);

  const signal = interruption();
  stderr.status("Loading…");
  // A config is often shared with an editor, so its programs are started only for a model, or when asked for.
  const servers = model || args.has("mcp") ? {} : { mcp: undefined };
  const toolkit = config
    ? await openToolkit(config, { skills, signal, fetch: fetchExcept(address, config.fetch), ...servers })
    : await createToolkit({ skills, telemetry: await commandTelemetry() });
  const a2a = checkedProfile({ ...toolkit.profile(), ...args.has("name") && { name: args.get("name") } });

  const location = args.get("store") ?? defaultFile(module ?? folders[0], args.get("name"));
  const storage = await openStore(location, args.get("namespace"));
  // A file that is named after the module is that module's, even when all of its skills have changed.
  const renamedFrom = args.get("renamed-from") ?? (args.has("store") || a2a.name ? undefined : UNNAMED);
  closeAtEnd(storage.store);
  const options = { a2a, auth, client: model?.client, store: storage.store, onTask: logTask, onError: logError };
  const agent = await serveAgent(startServer, toolkit, where, { ...options, renamedFrom }).catch((error) =>
    explainListening(error, address, "--port")
  );
  stderr.clearStatus();
  announce(
    { url: agent.url, a2a, toolkit, headers, model: model?.description, store: storage.description },
    args.has("json"),
  );

  await untilAborted(signal);
  stderr.line("Stopping: running tasks get 10 s to finish. Ctrl-C again ends them now", "dim");
  await agent.stop();
  return 0;
}

export async function run(args: CommandLine): Promise<number> {
  const module = onlyPositional(args);
  const skillFolders = args.all("skills");
  if (!module && skillFolders.length === 0) {
    throw new UsageError("There is nothing to serve: give a MODULE or --skills DIR");
  }
  if (joinParent()) return await serveHere(args, module, skillFolders);
  if (args.has("watch")) {
    const files = [args.get("config") ?? DEFAULT_CONFIG, ...args.all("env-file")].filter((path) => !isUrl(path));
    return await serveWatching({ module, skillFolders, files }, interruption());
  }
  if (!module || !needsProjectConfig(module)) return await serveHere(args, module, skillFolders);
  const stopped = untilAborted(interruption());
  const child = await startChild(module);
  stopped.then(child.stop);
  return await child.ended;
}
