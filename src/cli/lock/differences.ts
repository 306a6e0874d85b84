// How an entry differs from its lock. Scripts depend on the names in `Difference`.
import type { ConfigEntry } from "../../config/inspect.ts";
import { isObject } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { ToolSpec } from "../../tool/tool_spec.ts";
import { breaksOf } from "../../toolkit/lock/schema_breaks.ts";
import { sortedJson } from "../../tool/schema/parts.ts";
import type { LockEntry } from "../../toolkit/lock/format.ts";
import { stillKept } from "../../toolkit/make_sources.ts";
import type { Cli } from "../context.ts";

/** How much is shown of what two texts have in common before they part. */
const LEAD_CHARS = 30;

export interface Difference {
  /** Its name in the lock. Absent for a change of the whole entry. */
  tool?: string;
  message: string;
  /** Whether a call of the tool gives `TOOL_CHANGED`. */
  breaking: boolean;
}

/** A long text may differ only at its end, so it is shown from there. */
function textChange(before: string, after: string): string {
  let same = 0;
  while (before[same] === after[same]) same++;
  const shown = (text: string): string => quote(same > LEAD_CHARS ? `…${text.slice(same - LEAD_CHARS)}` : text);
  return `was ${shown(before)}, and is now ${shown(after)}`;
}

/** A sentence for each place at which two values differ. */
function changes(before: unknown, after: unknown, path = ""): string[] {
  if (isObject(before) && isObject(after)) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    return [...new Set([...old.keys(), ...now.keys()])]
      .flatMap((key) => changes(old.get(key), now.get(key), path ? `${path}.${key}` : key));
  }
  if (sortedJson(before) === sortedJson(after)) return [];
  if (before === undefined || after === undefined) {
    return [`${quote(path)} is ${before === undefined ? "new" : "gone"}`];
  }
  const [old, now] = typeof before === "string" && typeof after === "string"
    ? [before, after]
    : [sortedJson(before), sortedJson(after)];
  return [`${quote(path)} ${textChange(old, now)}`];
}

export function differences(entry: ConfigEntry, locked: LockEntry, live: LockEntry): Difference[] {
  const byId = (specs: ToolSpec[]): Map<string | undefined, ToolSpec> => new Map(specs.map((spec) => [spec.id, spec]));
  const [before, now] = [byId(locked.tools), byId(live.tools)];
  const kept = new Set(stillKept(entry, locked));
  const listed = (messages: string[], tool?: string, breaking = false): Difference[] =>
    messages.map((message) => ({ tool, message, breaking }));
  return [
    ...listed(changes({ ...locked, tools: undefined }, { ...live, tools: undefined })),
    ...locked.tools.flatMap((spec) => {
      const current = now.get(spec.id);
      // An agent can always be called as a whole, and a tool that the user has left out is not called at all.
      const isSafelyGone = !current && (spec.id === undefined || !kept.has(spec));
      if (isSafelyGone) return listed(["it is no longer one of the entry's tools"], spec.name);
      return [
        ...listed(breaksOf(spec, current), spec.name, true),
        ...listed(current ? changes(spec, current) : [], spec.name),
      ];
    }),
    ...live.tools.flatMap(({ id, name }) => before.has(id) ? [] : listed(["it is new"], name)),
  ];
}

export function printDifferences({ stdout }: Cli, found: Difference[]): void {
  for (const { tool, message, breaking } of found) {
    stdout.row(breaking ? "breaking" : "changed", tool ? `${tool}: ${message}` : message, breaking ? "red" : "yellow");
  }
}
