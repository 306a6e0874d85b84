// Loads the entries of a config as they are now, and gives each in the form that a lock stores.
import { lookUp, references } from "../../config/env.ts";
import type { ConfigEntry } from "../../config/inspect.ts";
import { templatesOf } from "../../config/variables.ts";
import { isDeeperThan } from "../../tool/schema/parts.ts";
import { isSuffixed } from "../../tool/names.ts";
import { catalogOf } from "../../toolkit/catalog.ts";
import { type Lock, type LockEntry, MAX_SCHEMA_DEPTH } from "../../toolkit/lock/format.ts";
import { lockSource } from "../../toolkit/locked_source.ts";
import { configSources, settingsOf } from "../../toolkit/make_sources.ts";
import type { McpConnector } from "../../toolkit/mcp_connector.ts";
import { closeSource, type Loaded, loadSource, newSource, type Source } from "../../toolkit/source.ts";
import type { SourceStatus } from "../../toolkit/toolkit.ts";
import type { ChosenConfig } from "../config.ts";
import type { Cli } from "../context.ts";

/** A shorter value may be an ordinary word of a description. Credentials are hidden whatever their length. */
const MIN_VALUE_LENGTH = 8;
const PROSE = ["description", "title", "instructions", "default"];

export interface Surveyed {
  entry: ConfigEntry;
  row: SourceStatus;
  locked?: LockEntry;
  /** Absent unless it loaded. */
  live?: LockEntry;
  /** Why `live` is not fit to be locked. */
  flaw?: string;
}

/** Puts back the references whose values a card or a server repeats, such as its address or its folder. */
function withReferences(live: LockEntry, entry: ConfigEntry, { env }: ChosenConfig): LockEntry {
  const values = templatesOf(entry).flatMap(references).map((name) => [name, lookUp(env, name) ?? ""])
    .filter(([, value]) => value.length >= MIN_VALUE_LENGTH).sort(([, a], [, b]) => b.length - a.length);
  const restore = (text: string): string =>
    values.reduce((text, [name, value]) => text.replaceAll(value, () => `\${${name}}`), text);
  const json = JSON.stringify(
    live,
    (key, held) => PROSE.includes(key) && typeof held === "string" ? restore(held) : held,
  );
  return JSON.parse(json);
}

function flawOf({ specs, shortfall }: Loaded, locked?: LockEntry): string | undefined {
  const tooDeep = specs.find((spec) => isDeeperThan(spec, MAX_SCHEMA_DEPTH));
  if (tooDeep) {
    return `The schema of "${tooDeep.name}" is nested more than ${MAX_SCHEMA_DEPTH} deep; leave that tool out`;
  }
  const ids = new Set(specs.map(({ id }) => id));
  return shortfall?.retryable || locked?.tools.some(({ id }) => !ids.has(id)) ? shortfall?.message : undefined;
}

/** A suffix comes from a URL that differs between deployments, so a tool keeps the one that it was locked with. */
function liveEntry(entry: ConfigEntry, { specs, instructions }: Loaded, locked?: LockEntry): LockEntry {
  const lockedNames = new Map(locked?.tools.map(({ id, name }) => [id, name]));
  const tools = specs.map((spec) => {
    const name = lockedNames.get(spec.id);
    return name && isSuffixed(name, spec.name) ? { ...spec, name } : spec;
  });
  return { settings: settingsOf(entry), instructions, tools };
}

/** Stand-ins for the entries of a lock that were not loaded, so that no other tool takes their names. */
function othersIn(lock: Lock, renewed: Set<LockEntry | undefined>): Source[] {
  return Object.values(lock).flatMap((entries) => [...entries]).filter(([, entry]) => !renewed.has(entry))
    .map(([id, entry]) => {
      const source = newSource("mcp", "ready", id);
      lockSource(source, entry);
      return source;
    });
}

/** Loads every entry at once. The rows leave out the mistakes in the config's own text. */
export async function survey(
  cli: Cli,
  config: ChosenConfig,
  lock: Lock,
  mcp: McpConnector,
  signal: AbortSignal,
): Promise<Surveyed[]> {
  const entries = config.entries.map((entry) => ({ ...entry, problems: [] }));
  const sources = configSources({ ...config, entries, problems: [] }, { ...config.remote, mcp });
  const close = (): Promise<unknown> => Promise.allSettled(sources.map(closeSource));
  cli.cleanUps.push(close);
  signal.throwIfAborted();
  signal.addEventListener("abort", close);
  await Promise.all(sources.map((source) => loadSource(source, true)));
  signal.throwIfAborted();

  const found = config.entries.map((entry, index) => {
    const source = sources[index];
    const { loaded } = source;
    const locked = lock[entry.source].get(entry.id);
    const live = loaded && liveEntry(entry, loaded, locked);
    if (live) lockSource(source, live);
    source.pinned = new Set(locked?.tools.map(({ name }) => name));
    return { entry, locked, live, flaw: loaded && flawOf(loaded, locked) };
  });
  const others = othersIn(lock, new Set(found.map(({ locked, live }) => live && locked)));
  const { rows } = catalogOf([], [...sources, ...others], new Map());
  return found.map(({ live, ...rest }, index) => {
    const row = rows.get(sources[index]) as SourceStatus;
    const named = live && { ...live, tools: live.tools.map((spec, at) => ({ ...spec, name: row.tools[at] })) };
    return { ...rest, row, live: named && withReferences(named, rest.entry, config) };
  });
}
