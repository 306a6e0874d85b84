// What `check` finds. Scripts depend on these names.
import { connect } from "../../client/calls/connect.ts";
import { codeOf } from "../../client/errors.ts";
import type { Agent } from "../../config/agent.ts";
import { type Env, expand, lookUp, references } from "../../config/env.ts";
import type { ConfigEntry, Finding } from "../../config/inspect.ts";
import { withoutUserInfo } from "../../http/url.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { checkedProfile } from "../../server/profile.ts";
import type { LoadedConfig } from "../../toolkit/config_source.ts";
import type { McpConnector } from "../../toolkit/mcp_connector.ts";
import { CommandError, listed } from "../arguments.ts";
import { specFaults } from "../card_faults.ts";
import type { ChosenConfig } from "../config.ts";
import type { Cli } from "../context.ts";
import { hasLogin } from "../login/credentials.ts";
import { connector, isOwnEntry, openToolkit } from "../toolkit.ts";
import { probe } from "./probe.ts";

export interface EntryReport {
  id: string;
  source: "a2a" | "mcp";
  state: "on" | "off" | "dropped";
  /** Absent for an entry that is not tried. `unproven` is an agent whose answer to the read could mean either. */
  verdict?: "works" | "unproven" | "fails";
  /** Why it is not tried. */
  reason?: string;
  /** The card's URL, or the server's URL or program, as configured. */
  target?: string;
  /** Present once the card has loaded. */
  card?: { name: string; version: string; streaming: boolean };
  /** Where the card breaks the specification. */
  cardFaults?: string[];
  dialect?: string;
  binding?: string;
  endpoint?: string;
  /** What the read showed. */
  proof?: string;
  tools: string[];
  /** The variables that it needs and that are not set. */
  unset: string[];
  error?: { code: string; message: string; reason: string };
  /** Mistakes in the config, and what had to be forgiven in the card. */
  problems: Finding[];
}

export interface CheckReport {
  /** Whether no enabled entry is dropped or fails. */
  ok: boolean;
  entries: EntryReport[];
  /** The mistakes that belong to no entry. */
  problems: Finding[];
}

/** A URL ends at a space or a quote. Its query, as written in a config, may hold spaces, and so runs to a quote. */
const URL_IN_TEXT = /https?:\/\/[^\s"?]*(?:\?[^"]*)?/g;

function plainProblem(message: string): Finding {
  return { message, reason: message };
}

/** The entry's program or URL, without the arguments, query or password, any of which may hold a secret. */
function targetOf({ agent, server }: ConfigEntry): string | undefined {
  if (server?.type === "stdio") return server.command;
  const url = agent?.card ?? server?.url;
  return url && withoutSecrets(url);
}

function withoutSecrets(url: string): string {
  return withoutUserInfo(url).replace(/\?.*/s, "?…");
}

/** An error may name any URL of the entry or its card, so each URL in it loses its query and password. */
function failed(error: unknown): Pick<EntryReport, "verdict" | "error"> {
  const redact = (text: string): string => text.replace(URL_IN_TEXT, withoutSecrets);
  const message = messageOf(error);
  const reason = error instanceof CallcardError ? error.reason : message;
  return { verdict: "fails", error: { code: codeOf(error), message: redact(message), reason: redact(reason) } };
}

function textsIn(value: unknown): string[] {
  return typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : [`${value}`];
}

function lacksDefault(template: string, name: string): boolean {
  try {
    expand(template, (asked: string) => asked === name ? undefined : "set", "");
    return false;
  } catch (error) {
    return codeOf(error) === "ENV_UNSET";
  }
}

/** Every variable that an entry needs and does not have. Loading it would name only the first. */
function unsetVariables({ agent, server }: ConfigEntry, env: Env): string[] {
  const templates = textsIn({ ...agent, ...server, prefix: "", skills: [], extensions: [] });
  const names = templates.flatMap((template) =>
    references(template).filter((name) => lookUp(env, name) === undefined && lacksDefault(template, name))
  );
  return [...new Set(names)];
}

/** What a toolkit does not tell of an agent: its card, how it is reached, and whether it accepts a read. */
async function tryAgent(
  cli: Cli,
  id: string,
  agent: Agent,
  { remote }: ChosenConfig,
  signal: AbortSignal,
): Promise<Trial> {
  const options = { ...remote, id, signal };
  const connection = await connect(agent, options);
  const { name, version, capabilities: { streaming }, json } = connection.card;
  const proof = await probe(connection, agent, signal, hasLogin(cli, agent, remote.env)).catch(failed);
  // Only now, since the read may have shown that the card is wrong about its dialect.
  const route = {
    dialect: connection.dialect,
    binding: connection.binding,
    endpoint: withoutSecrets(connection.endpoint),
  };
  const cardFaults = specFaults(json).faults.map(({ message }) => message);
  return { card: { name, version, streaming }, cardFaults, ...proof, ...route };
}

function profileProblems({ a2a }: LoadedConfig): Finding[] {
  try {
    checkedProfile(a2a);
    return [];
  } catch (error) {
    return [plainProblem(messageOf(error))];
  }
}

type Trial = Partial<EntryReport>;

/** Tries every entry at once. */
export async function examine(cli: Cli, config: ChosenConfig, signal: AbortSignal): Promise<CheckReport> {
  const trials = new Map<string, Trial>();
  const start = connector(cli, config);
  const mcp: McpConnector = async (id, server, options) => {
    const own: Trial = { reason: 'it is "callcard mcp" on this same file' };
    trials.set(id, isOwnEntry(cli, server, config) ? own : { verdict: "works", binding: server.type });
    return await start(id, server, options).catch((error) => {
      trials.set(id, failed(error));
      throw error;
    });
  };
  cli.stderr.status(`Checking ${listed(config.entries.map(({ id }) => id))}…`);
  const [toolkit, ...agentTrials] = await Promise.all([
    openToolkit(cli, config, { mcp, signal, onProblem() {} }),
    ...config.entries.map(({ id, agent }) => agent && tryAgent(cli, id, agent, config, signal).catch(failed)),
  ]);
  signal.throwIfAborted();
  cli.stderr.clearStatus();

  const rows = toolkit.status();
  const entries = config.entries.map((entry, index): EntryReport => {
    const { id, source, state, reason, server } = entry;
    const row = rows.find((row) => row.id === id && row.source === source);
    const { tools = [], problems = [] } = row ?? {};
    // The last problem of an entry that failed says why. Its trial, if that failed too, also has the code.
    const failure = row?.state === "failed" ? problems.at(-1) : undefined;
    const trial: Trial | undefined = server ? trials.get(id) : agentTrials[index];
    const known = [failure, ...entry.problems.map(({ message }) => message)];
    const warnings = problems.filter((text) => !known.includes(text));
    return {
      ...{ id, source, state, reason, target: targetOf(entry), tools, unset: unsetVariables(entry, config.env) },
      problems: [...entry.problems, ...warnings.map(plainProblem)],
      ...trial,
      ...failure && !trial?.error && failed(new CommandError(failure)),
    };
  });
  const tooMany = rows.flatMap(({ source, problems }) => source === "toolkit" ? problems : []);
  return {
    ok: !entries.some(({ state, verdict }) => state === "dropped" || verdict === "fails"),
    entries,
    problems: [...config.problems, ...profileProblems(config), ...tooMany.map(plainProblem)],
  };
}
