import { connect } from "../client/calls/connect.ts";
import { probe } from "../client/calls/probe.ts";
import { codeOf } from "../client/errors.ts";
import type { Agent } from "../config/agent.ts";
import { lookUp } from "../config/env.ts";
import type { ConfigEntry, Finding } from "../config/inspect.ts";
import { parseDocument } from "../config/jsonc.ts";
import { requiredVariables } from "../config/variables.ts";
import { withoutUserInfo } from "../http/url.ts";
import { CallcardError, messageOf } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { readTextFile } from "../platform/file.ts";
import { checkedProfile } from "../server/profile.ts";
import { toolkitStatus } from "../toolkit/catalog.ts";
import type { LoadedConfig } from "../toolkit/config_source.ts";
import { emptyLock, type Lock } from "../toolkit/lock/format.ts";
import { findLock } from "../toolkit/lock/load_lock.ts";
import type { McpConnector } from "../toolkit/mcp_connector.ts";
import { CommandError, listed, onlyPositional } from "./arguments.ts";
import { isCard, specFaults } from "./card_faults.ts";
import { chooseConfig, chooseEntry, type ChosenConfig, namesFile } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { type Difference, differences, printDifferences } from "./lock/differences.ts";
import { survey, type Surveyed } from "./lock/survey.ts";
import { hasLogin } from "./login/credentials.ts";
import { counted, oneLine, type TextStyle } from "./terminal.ts";
import { connector, isOwnEntry } from "./toolkit.ts";

/** What `check` finds. Scripts depend on these names. */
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
  const { dialect, binding, endpoint } = connection;
  const route = { dialect, binding, endpoint: withoutSecrets(endpoint) };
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

function breaksLock({ differences = [] }: EntryReport): boolean {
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
      id,
      source,
      state,
      reason,
      target: targetOf(entry),
      tools: row.tools,
      unset: requiredVariables(entry).filter((name) => lookUp(config.env, name) === undefined),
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

type EntryStatus = "works" | "unproven" | "changed" | "fails" | "dropped" | "off" | "skipped";

const APPEARANCE: Record<EntryStatus, { mark: string; style: TextStyle; heading: string; total: string }> = {
  works: { mark: "✓", style: "green", heading: "on, works", total: "working" },
  unproven: { mark: "?", style: "yellow", heading: "on, unproven", total: "unproven" },
  changed: { mark: "✗", style: "red", heading: "on, no longer fits the lock", total: "changed" },
  fails: { mark: "✗", style: "red", heading: "on, cannot work", total: "failing" },
  dropped: { mark: "✗", style: "red", heading: "dropped", total: "dropped" },
  off: { mark: "-", style: "dim", heading: "off", total: "off" },
  skipped: { mark: "-", style: "dim", heading: "on, not started", total: "not started" },
};

function statusOf(entry: EntryReport): EntryStatus {
  const { state, verdict } = entry;
  if (verdict !== "fails" && breaksLock(entry)) return "changed";
  return state === "on" ? verdict ?? "skipped" : state;
}

/** Gives the reason rather than the message, since the heading has named the entry. */
function problemText({ reason, place }: Finding, file: string): string {
  const position = place ? `${file}:${place.line}:${place.column}: ` : "";
  return position + oneLine(reason);
}

export function printEntry(cli: Cli, entry: EntryReport, file: string): void {
  const { stdout } = cli;
  const { id, source, state, reason, target, card, dialect, binding, endpoint, proof, tools, unset, error } = entry;
  const { mark, style, heading } = APPEARANCE[statusOf(entry)];
  const kind = source === "a2a" ? "agent" : "MCP server";
  stdout.write([mark, style], " ", [oneLine(id), "bold"], [` (${kind}) `, "dim"], [heading, style], "\n");
  stdout.facts({
    because: state !== "dropped" && reason,
    card: source === "a2a" && target,
    server: source === "mcp" && (target && binding ? `${target} (${binding})` : target),
    name: card && `${card.name} ${card.version}`,
    dialect: dialect && `${dialect} over ${binding}${card?.streaming ? ", streaming" : ""}`,
    endpoint,
  });
  stdout.facts({ proof }, entry.verdict === "unproven" ? "yellow" : "dim");
  stdout.facts({ tools: tools.join(", ") || (entry.verdict === "works" && "none") });
  const faults = entry.cardFaults?.length;
  stdout.row("spec", !!faults && `the card has ${counted(faults, "fault")}, which "card --strict" lists`, "yellow");
  stdout.facts({ unset: unset.join(", ") }, "red");
  stdout.row("error", error?.reason, "red");
  for (const problem of entry.problems) {
    stdout.row(problem.isFatal ? "error" : "warning", problemText(problem, file), problem.isFatal ? "red" : "yellow");
  }
  printDifferences(cli, entry.differences ?? []);
  stdout.line();
}

function printReport(cli: Cli, { ok, entries, problems }: CheckReport, file: string): void {
  if (problems.length > 0) {
    cli.stdout.write(["!", "yellow"], " ", [oneLine(file), "bold"], "\n");
    for (const problem of problems) cli.stdout.row("warning", problemText(problem, file), "yellow");
    cli.stdout.line();
  }
  for (const entry of entries) printEntry(cli, entry, file);
  if (entries.length === 0) {
    return cli.stdout.line(`There is nothing under "agents" or "mcpServers" in ${oneLine(file)}`);
  }

  const totals = Object.entries(APPEARANCE).flatMap(([status, { total }]) => {
    const count = entries.filter((entry) => statusOf(entry) === status).length;
    return count > 0 ? `${count} ${total}` : [];
  });
  const tools = entries.flatMap(({ verdict, tools }) => verdict === "fails" ? [] : tools);
  cli.stdout.line(`${totals.join(", ")}; ${counted(tools.length, "tool")}`, ok ? "green" : "red");
}

/** The report without the fields that only a person needs. */
function toJson({ ok, entries, problems }: CheckReport): object {
  const brief = (problems: Finding[]): object[] =>
    problems.map(({ message, place }) => ({ message, line: place?.line, column: place?.column }));
  const entryJson = ({ error, listsInnerTools: _, ...entry }: EntryReport): object => (
    { ...entry, problems: brief(entry.problems), error: error && { code: error.code, message: error.message } }
  );
  return { ok, entries: entries.map(entryJson), problems: brief(problems) };
}

export async function run(cli: Cli): Promise<number> {
  const word = onlyPositional(cli);
  const isWhole = word === undefined || namesFile(cli, word);
  const config = await (isWhole ? chooseConfig : chooseEntry)(cli, word);
  const { entries, file, name } = config;
  if (entries.length === 0 && file && isCard(parseDocument(await readTextFile(file), name).root)) {
    const fix = `to check it, run: ${cli.command("card", name, "--strict")}`;
    throw new CommandError(`${JSON.stringify(name)} is an agent's card, not a config; ${fix}`);
  }
  const report = await examine(cli, config, interruption(cli), isWhole);
  if (cli.has("json")) cli.stdout.json(toJson(report));
  else printReport(cli, report, name);
  return report.ok ? 0 : 1;
}
