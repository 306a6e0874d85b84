import { emptyLock, type Lock, writeLock } from "../../toolkit/lock/format.ts";
import { subjectOf } from "../../toolkit/source.ts";
import { listed } from "../arguments.ts";
import type { ChosenConfig } from "../config.ts";
import type { Cli } from "../context.ts";
import { replaceFile } from "../replace_file.ts";
import { counted, oneLine } from "../terminal.ts";
import { connector } from "../toolkit.ts";
import { differences, printDifferences } from "./differences.ts";
import { survey } from "./survey.ts";

/**
 * Locks a config's entries anew, and prints what has changed. One that is off or down keeps what it had. `isWhole` says
 * that the config has every entry, so that any other in the lock is dropped. It `isEnough` unless one that is down had
 * nothing to keep, or was asked for by name.
 */
export async function renewLock(
  cli: Cli,
  config: ChosenConfig & { lockPath: string },
  { old, isWhole, signal }: { old?: Lock; isWhole?: boolean; signal: AbortSignal },
): Promise<{ lock: Lock; isEnough: boolean }> {
  const lock = emptyLock();
  for (const kind of ["a2a", "mcp"] as const) {
    for (const [key, entry] of old?.[kind] ?? []) {
      const isListed = config.entries.some(({ id, source }) => id === key && source === kind);
      // A mistake in the file, such as a misspelt "agents", may be hiding the entry.
      if (isListed || !isWhole || config.problems.length > 0) lock[kind].set(key, entry);
      else cli.stdout.line(`${oneLine(key)}: removed, since it is not in ${config.name}`);
    }
  }
  cli.stderr.status(`Loading ${listed(config.entries.map(({ id }) => id))}…`);
  const surveyed = await survey(cli, config, lock, connector(cli, config), signal);
  cli.stderr.clearStatus();

  let isEnough = true;
  for (const { entry, row, locked, live, flaw } of surveyed) {
    const { id, source: kind, state } = entry;
    if (state === "off") continue;
    for (const problem of new Set([...row.problems, ...flaw ? [flaw] : []])) cli.stderr.warning(problem);
    if (!live || flaw) {
      cli.stderr.warning(`${subjectOf({ id, kind })} ${locked ? "keeps what it had in the lock" : "is not locked"}`);
      if (!locked || !isWhole) isEnough = false;
      continue;
    }
    lock[kind].set(id, live);
    cli.stdout.write([oneLine(id), "bold"], `: ${counted(live.tools.length, "tool")} locked\n`);
    if (locked) printDifferences(cli, differences(entry, locked, live));
  }
  // A file that says the same keeps the layout and line ends that an editor or git gave it.
  const text = writeLock(lock);
  if (!old || text !== writeLock(old)) replaceFile(config.lockPath, text);
  return { lock, isEnough };
}
