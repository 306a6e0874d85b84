// What `check` finds. Scripts depend on these names.
import { connect } from "../../client/calls/connect.ts";
import { codeOf } from "../../client/errors.ts";
import type { Agent } from "../../config/agent.ts";
import { lookUp } from "../../config/env.ts";
import type { ConfigEntry, Finding } from "../../config/inspect.ts";
import { requiredVariables } from "../../config/variables.ts";
import { withoutUserInfo } from "../../http/url.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import { checkedProfile } from "../../server/profile.ts";
import { toolkitStatus } from "../../toolkit/catalog.ts";
import type { LoadedConfig } from "../../toolkit/config_source.ts";
import { emptyLock, type Lock } from "../../toolkit/lock/format.ts";
import { findLock } from "../../toolkit/lock/load_lock.ts";
import type { McpConnector } from "../../toolkit/mcp_connector.ts";
import { CommandError, listed } from "../arguments.ts";
import { specFaults } from "../card_faults.ts";
import type { ChosenConfig } from "../config.ts";
import type { Cli } from "../context.ts";
import { type Difference, differences } from "../lock/differences.ts";
import { survey, type Surveyed } from "../lock/survey.ts";
import { hasLogin } from "../login/credentials.ts";
import { connector, isOwnEntry } from "../toolkit.ts";
import { probe } from "../../client/calls/probe.ts";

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
  /** Whether its skills bear the tags that ADK, Mastra and VoltAgent put on an agent's inner tools. */
  listsInnerTools?: boolean;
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
  /** How it differs from the lock. Absent unless it is locked and has loaded. */
  differences?: Difference[];
}

export interface CheckReport {
  /** Whether no enabled entry is dropped, fails or breaks the lock. */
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
  const { name, version, capabilities: { streaming }, skills, json } = connection.card;
  const proof = await probe(connection, agent, signal, hasLogin(cli, agent, remote.env)).catch(failed);
  // Only now, since the read may have shown that the card is wrong about its dialect.
  const route = {
    dialect: connection.dialect,
    binding: connection.binding,
    endpoint: withoutSecrets(connection.endpoint),
  };
  const cardFaults = specFaults(json).faults.map(({ message }) => message);
  const listsInnerTools = skills.some(({ tags = [] }) => tags.includes("tool") || tags.includes("tools"));
  return { card: { name, version, streaming }, listsInnerTools, cardFaults, ...proof, ...route };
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

function leftOverProblems(lock: Lock, surveyed: Surveyed[]): string[] {
  const used = new Set(surveyed.map(({ locked }) => locked));
  return [...lock.a2a, ...lock.mcp].filter(([, entry]) => !used.has(entry))
    .map(([id]) => `The lock has ${quote(id)}, which is not in the config; "lock" removes it`);
}

export function breaksLock({ differences = [] }: EntryReport): boolean {
  return differences.some(({ breaking }) => breaking);
}

/** Tries every entry at once. `isWhole` says that none of the file's entries has been left out. */
export async function examine(
  cli: Cli,
  config: ChosenConfig,
  signal: AbortSignal,
  isWhole = false,
): Promise<CheckReport> {
  const lock = config.file && config.lockPath ? await findLock(config.lockPath) : undefined;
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
  const [surveyed, ...agentTrials] = await Promise.all([
    survey(cli, config, lock ?? emptyLock(), mcp, signal),
    ...config.entries.map(({ id, agent }) => agent && tryAgent(cli, id, agent, config, signal).catch(failed)),
  ]);
  signal.throwIfAborted();
  cli.stderr.clearStatus();

  const entries = surveyed.map(({ entry, row, locked, live }, index): EntryReport => {
    const { id, source, state, reason, server } = entry;
    // The last problem of an entry that failed says why. Its trial, if that failed too, also has the code.
    const failure = row.state === "failed" ? row.problems.at(-1) : undefined;
    const trial: Trial | undefined = server ? trials.get(id) : agentTrials[index];
    const warnings = row.problems.filter((text) => text !== failure);
    if (lock && !locked && state === "on") warnings.push(`It is not in the lock; run: ${cli.command("lock", id)}`);
    return {
      ...{
        id,
        source,
        state,
        reason,
        target: targetOf(entry),
        tools: row.tools,
        unset: requiredVariables(entry).filter((name) => lookUp(config.env, name) === undefined),
      },
      problems: [...entry.problems, ...warnings.map(plainProblem)],
      ...locked && live && { differences: differences(entry, locked, live) },
      ...trial,
      ...failure && !trial?.error && failed(new CommandError(failure)),
    };
  });
  const tooMany = toolkitStatus([], entries.flatMap(({ tools }) => tools).length).flatMap(({ problems }) => problems);
  const leftOver = lock && isWhole ? leftOverProblems(lock, surveyed) : [];
  return {
    ok: !entries.some((entry) => entry.state === "dropped" || entry.verdict === "fails" || breaksLock(entry)),
    entries,
    problems: [...config.problems, ...profileProblems(config), ...[...tooMany, ...leftOver].map(plainProblem)],
  };
}
