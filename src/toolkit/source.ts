// An agent or an MCP server in a toolkit: how it is loaded, tried again and closed.
import { withTimeout } from "../lib/deadline.ts";
import { deferred } from "../lib/deferred.ts";
import { CallcardError, messageOf } from "../lib/errors.ts";
import { settlesWithin } from "../lib/notifier.ts";
import { quote } from "../lib/quote.ts";
import { type Backoff, backoffMs } from "../lib/retry.ts";
import { type SharedWork, sharedWork } from "../lib/shared_work.ts";
import type { Tool, ToolContext } from "../tool/tool.ts";
import type { ToolSpec } from "../tool/tool_spec.ts";
import type { SourceStatus } from "./toolkit.ts";

const PAUSES: Backoff = { firstMs: 1000, maxMs: 60_000 };
/** How long an entry that nobody has asked for is waited for. */
const SHORT_WAIT_MS = 1000;
const MAX_REASONS = 5;

/** What a source offers. */
export interface Loaded {
  tools: Tool[];
  /** One for each tool. */
  specs: ToolSpec[];
  problems?: string[];
  instructions?: string;
  /** Why some tools may be missing. */
  shortfall?: CallcardError;
  /** When it should be held against the lock again. A server says so itself when its tools change. */
  freshUntil?: number;
}

/** An agent, an MCP server, or the row for the config's own problems. */
export interface Source {
  id?: string;
  kind: SourceStatus["source"];
  /** How its latest load went. It never changes if there is no `load`. */
  state: SourceStatus["state"];
  /** Its mistakes in the config, or why it has no `load`. */
  problems: string[];
  /** Its card's URL as configured, or the server's name. Tools whose names collide get a suffix from it. */
  seed: string;
  /** The same for two entries that would load the same thing. */
  identity?: string;
  /** An agent's key in a conversation. */
  conversationKey?: string;
  /** Whether loading it may ask a provider for a token. */
  needsToken?: boolean;
  /** With `reload`, a cached card will not do. */
  load?(signal: AbortSignal, reload: boolean): Promise<Loaded>;
  close?(): Promise<void>;
  /** What it last offered. */
  loaded?: Loaded;
  /** Why its latest load failed. */
  failure?: unknown;
  /** What the lock says that it offers, which is shown in place of `loaded`. */
  locked?: Loaded;
  /** The names that a lock gave to its tools, which it keeps against other sources. */
  pinned?: Set<string>;
  /** Called when `loaded` or `failure` has changed. */
  onChange?(): void;
  loading: Loading;
}

/** Plain values only, since on Workers the request that began a load may end before it does. */
interface Loading {
  share: SharedWork<void>;
  /** The attempts since the last that worked. */
  attempts: number;
  /** When a call that needs the source may have it loaded again. */
  retryAt: number;
  /** When it may be loaded again although no call needs it. It is set as an attempt starts, since not all of them end. */
  nudgeAt: number;
  controller?: AbortController;
  isClosed?: boolean;
}

export function newSource(kind: Source["kind"], state: Source["state"], id?: string): Source {
  const loading = { share: sharedWork<void>(), attempts: 0, retryAt: 0, nudgeAt: 0 };
  return { id, kind, state, problems: [], seed: id ?? "", loading };
}

/** What starts a sentence about a source. An agent with no id is not named, since its URL may hold a secret. */
export function subjectOf({ id, kind }: Pick<Source, "id" | "kind">): string {
  const noun = kind === "a2a" ? "Agent" : "MCP server";
  return id ? `${noun} ${quote(id)}` : noun;
}

async function attempt(source: Source, load: Required<Source>["load"], reload: boolean): Promise<void> {
  const { loading, loaded: before } = source;
  if (loading.isClosed) return;
  const { signal } = loading.controller = new AbortController();
  let pauseMs = backoffMs(PAUSES, loading.attempts++);
  loading.nudgeAt = Date.now() + pauseMs;
  try {
    const loaded = await load(signal, reload);
    const keepsTools = loaded.shortfall?.retryable && before?.tools.length;
    source.loaded = keepsTools ? { ...loaded, tools: before.tools, specs: before.specs } : loaded;
    source.state = "ready";
    source.failure = undefined;
    loading.attempts = 0;
    pauseMs = PAUSES.firstMs;
  } catch (error) {
    if (loading.isClosed) return;
    const known = error instanceof CallcardError ? error : undefined;
    // Keeps the tools through a temporary failure, such as a restart, since a model in mid-conversation may call them.
    if (!known?.retryable && source.kind !== "mcp") source.loaded = undefined;
    source.state = "failed";
    source.failure = error;
    pauseMs = Math.max(pauseMs, Math.min(known?.retryAfterMs ?? 0, PAUSES.maxMs ?? 0));
  } finally {
    loading.controller = undefined;
  }
  loading.retryAt = loading.nudgeAt = Date.now() + pauseMs;
  source.onChange?.();
}

/** Loads it, or waits for the load under way. The old tools stay until the new ones replace them. */
export async function loadSource(source: Source, reload = false): Promise<void> {
  const { load, loading } = source;
  if (load) await loading.share(() => attempt(source, load, reload));
}

/** Waits for a load within a call's own limits, and gives the call's context with the time that is left. */
export async function loadWithin(ctx: ToolContext, subject: string, load: () => Promise<void>): Promise<ToolContext> {
  const { signal, timeout } = ctx;
  const startedAt = Date.now();
  const cutShort = (code: "TIMEOUT" | "ABORTED", why: string): Error =>
    new CallcardError(code, `${subject} was still loading when the call ${why}, so nothing was sent`);
  const timedOut = (): Error => cutShort("TIMEOUT", `timed out after ${timeout}ms`);
  const aborted = (): Error => cutShort("ABORTED", "was aborted");
  await withTimeout({ ms: timeout || undefined, signal, timedOut, aborted }, load);
  return timeout ? { ...ctx, timeout: Math.max(1, timeout - (Date.now() - startedAt)) } : ctx;
}

export async function closeSource(source: Source): Promise<void> {
  const { loading } = source;
  loading.isClosed = true;
  if (loading.controller) {
    try {
      loading.controller.abort();
    } catch {
      // workerd lets no request abort what another began.
    }
    // A connection may still arrive, and must not be left open.
    await loadSource(source);
  }
  await source.close?.();
}

/** The sources that may have tools which the toolkit lacks. A locked one has none, and loads when it is called. */
function unavailable(sources: Source[]): Source[] {
  return sources.filter(({ state, load, locked, loading }) =>
    state !== "ready" && load && !locked && !loading.isClosed
  );
}

/**
 * Starts the attempts that are due. Use of the toolkit drives this, not a timer, so that it also works where nothing runs
 * between requests. The result, if there are any, waits for them briefly and never rejects.
 */
export function retryDue(sources: Source[]): Promise<void> | undefined {
  const due = unavailable(sources).filter(({ loading }) => Date.now() >= loading.nudgeAt);
  if (due.length === 0) return undefined;
  return settlesWithin(Promise.all(due.map((source) => loadSource(source))), SHORT_WAIT_MS).then(() => {});
}

/** Loads the sources that may have a tool, until one has it. `holder` is the one that had it before, if any did. */
export async function loadMissing(
  name: string,
  sources: Source[],
  holder: Source | undefined,
  ctx: ToolContext | undefined,
): Promise<ToolContext | undefined> {
  const due = unavailable(holder ? [holder] : sources).filter(({ loading }) => Date.now() >= loading.retryAt);
  if (due.length === 0) return ctx;
  return await loadWithin(ctx ?? {}, `The entry of the tool ${name}`, async () => {
    const found = deferred<void>();
    const all = Promise.all(due.map(async (source) => {
      await loadSource(source);
      if (source.loaded?.tools.some((tool) => tool.name === name)) found.resolve();
    }));
    // One that hangs must not hold up the call, but one that is about to claim the same name must be heard.
    await Promise.race([all, found.promise]);
    await settlesWithin(all, SHORT_WAIT_MS);
  });
}

/** What follows the words "Unknown tool". */
export function whyMissing(sources: Source[], holder: Source | undefined): string {
  if (holder?.state === "ready") return `. ${subjectOf(holder)} no longer has it`;
  const failed = (holder ? [holder] : sources).filter(({ state, locked }) => state === "failed" && !locked);
  const reasons = failed.map(({ failure, problems }) => failure ? messageOf(failure) : problems.at(-1));
  if (reasons.length === 0) return "";
  const lead = holder ? "Its entry has failed" : "It may belong to an entry that failed";
  const more = reasons.length > MAX_REASONS ? [`and ${reasons.length - MAX_REASONS} more`] : [];
  return [`. ${lead}:`, ...reasons.slice(0, MAX_REASONS), ...more].join("\n");
}
