// Brings back the entries that failed. Use of the toolkit drives it, not a timer, so that it also works where nothing
// runs between requests.
import { deferred } from "../lib/deferred.ts";
import { messageOf } from "../lib/errors.ts";
import { settlesWithin } from "../lib/notifier.ts";
import type { ToolContext } from "../tool/tool.ts";
import { loadSource, loadWithin, type Source, subjectOf } from "./source.ts";

/** How long an entry that nobody has asked for is waited for. */
const SHORT_WAIT_MS = 1000;
const MAX_REASONS = 5;

/** The sources that may have tools which the toolkit lacks. A locked one has none, and loads when it is called. */
function unavailable(sources: Source[]): Source[] {
  return sources.filter(({ state, load, locked, loading }) =>
    state !== "ready" && load && !locked && !loading.isClosed
  );
}

/** Starts the attempts that are due. The result, if there are any, waits for them briefly and never rejects. */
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
