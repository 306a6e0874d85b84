import type { Finding } from "../config/inspect.ts";
import { parseDocument } from "../config/jsonc.ts";
import { readTextFile } from "../platform/file.ts";
import { CommandError, onlyPositional } from "./arguments.ts";
import { isCard } from "./card_faults.ts";
import { breaksLock, type CheckReport, type EntryReport, examine } from "./check/examine.ts";
import { chooseConfig, chooseEntry, namesFile } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { printDifferences } from "./lock/differences.ts";
import { counted, oneLine, type TextStyle } from "./terminal.ts";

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
