import type { Agent } from "../../config/agent.ts";
import type { ConfigEntry, Finding } from "../../config/inspect.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { loadAgent } from "../../client/tools/agent_tools.ts";
import { codeOf } from "../../client/errors.ts";
import type { RemoteOptions } from "../../client/options.ts";
import { checkedProfile } from "../../server/profile.ts";
import { toolkitStatus } from "../../toolkit/provider_problems.ts";
import { assignNames } from "../../toolkit/tool_registry.ts";
import type { LoadedConfig } from "../../toolkit/config_source.ts";
import { type Loaded, Source } from "../../toolkit/source.ts";
import { specFaults } from "../card/faults.ts";
import { type ConfigChoice, remoteOptions } from "../config.ts";
import { connector, isOwnEntry } from "../connector.ts";
import { hasLogin } from "../login/credentials.ts";
import { probe } from "./probe.ts";
import type { CheckReport, EntryReport, Problem } from "./report.ts";
import { unsetVariables } from "./variables.ts";

/** A URL ends at a space or a quote. Its query, as written in a config, may hold spaces, and so runs to a quote. */
const URL_IN_TEXT = /https?:\/\/[^\s"?]*(?:\?[^"]*)?/g;

interface CheckContext extends LoadedConfig {
  file: string | undefined;
  remote: RemoteOptions;
  signal: AbortSignal;
}

function toProblem({ message, reason, isFatal, place }: Finding): Problem {
  return { message, reason, isFatal, line: place?.line, column: place?.column };
}

function plainProblem(message: string): Problem {
  return { message, reason: message };
}

/** The entry's program or URL, without the arguments, query or password, any of which may hold a secret. */
function targetOf({ agent, server }: ConfigEntry): string | undefined {
  if (server?.type === "stdio") return server.command;
  const url = agent?.card ?? server?.url;
  return url && withoutSecrets(url);
}

function withoutSecrets(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//").replace(/\?.*/s, "?…");
}

async function tryAgent(agent: Agent, report: EntryReport, { remote, signal }: CheckContext): Promise<Loaded> {
  const { tools, connection, problems } = await loadAgent(agent, { ...remote, signal, id: report.id });
  const { name, version, capabilities: { streaming } } = connection.card;
  report.card = { name, version, streaming };
  report.cardFaults = specFaults(connection.card.json).faults.map(({ message }) => message);
  const isLoggedIn = hasLogin(agent, remote.env ?? {});
  Object.assign(report, await probe(connection, agent, signal, isLoggedIn).catch(failed));
  // Only now, since the read may have shown that the card is wrong about its dialect.
  Object.assign(report, { dialect: connection.dialect, binding: connection.binding });
  report.endpoint = withoutSecrets(connection.endpoint);
  return { tools, problems };
}

/** An error may name any URL of the entry or its card, so each URL in it loses its query and password. */
function failed(error: unknown): Pick<EntryReport, "verdict" | "error"> {
  const redact = (text: string): string => text.replace(URL_IN_TEXT, withoutSecrets);
  const message = messageOf(error);
  const reason = error instanceof CallcardError ? error.reason : message;
  return { verdict: "fails", error: { code: codeOf(error), message: redact(message), reason: redact(reason) } };
}

/** Fills in what can be learnt by trying an entry. */
async function tryEntry(
  { id, agent, server }: ConfigEntry,
  report: EntryReport,
  context: CheckContext,
): Promise<Loaded> {
  const { env, file, remote: { fetch }, signal } = context;
  try {
    if (agent) return await tryAgent(agent, report, context);
    if (server && isOwnEntry(server, file, env)) {
      report.reason = 'it is "callcard mcp" on this same file';
    } else if (server) {
      const { tools, close } = await connector(file)(id, server, { env, fetch, signal });
      await close();
      Object.assign(report, { verdict: "works", binding: server.type });
      return { tools };
    }
  } catch (error) {
    Object.assign(report, failed(error));
  }
  return { tools: [] };
}

function profileProblems({ a2a }: LoadedConfig): Problem[] {
  try {
    checkedProfile(a2a);
    return [];
  } catch (error) {
    return [plainProblem(messageOf(error))];
  }
}

/** Tries every entry at once. `onPending` is called with the first few that have yet to finish. */
export async function examine(
  choice: ConfigChoice,
  config: LoadedConfig,
  signal: AbortSignal,
  onPending: (ids: string[]) => void,
): Promise<CheckReport> {
  const context: CheckContext = { ...config, file: choice.file, remote: remoteOptions(choice, config), signal };
  const trials = config.entries.map((entry) => {
    const { id, source: kind, state, reason, agent } = entry;
    const report: EntryReport = {
      id,
      source: kind,
      state,
      reason,
      target: targetOf(entry),
      tools: [],
      unset: unsetVariables(entry, config.env),
      problems: entry.problems.map(toProblem),
    };
    const load = (): Promise<Loaded> => tryEntry(entry, report, context);
    // Loaded as a toolkit's sources are, so that the tools get the same names.
    return { report, source: new Source({ id, kind, state: "failed", problems: [], seed: agent?.card ?? id, load }) };
  });

  const pending = new Set(trials);
  const reportPending = (): void => onPending([...pending].slice(0, 5).map(({ report }) => report.id));
  reportPending();
  await Promise.all(trials.map(async (trial) => {
    await trial.source.load();
    pending.delete(trial);
    reportPending();
  }));
  signal.throwIfAborted();

  const { tools: allTools, statuses } = assignNames([], trials.map(({ source }) => source));
  const tooMany = toolkitStatus([], allTools.size).flatMap(({ problems }) => problems);
  const entries = trials.map(({ report, source }) => {
    const { tools = [], problems = [] } = statuses.get(source) ?? {};
    return {
      ...report,
      tools,
      problems: [...report.problems, ...problems.map(plainProblem)],
    };
  });
  return {
    ok: !entries.some(({ state, verdict }) => state === "dropped" || verdict === "fails"),
    entries,
    problems: [...config.problems.map(toProblem), ...profileProblems(config), ...tooMany.map(plainProblem)],
  };
}
