import { createHash } from "node:crypto";
import type { Sql } from "postgres";
import { sleep } from "../../lib/deadline.ts";
import { retry } from "../../lib/retry.ts";
import type { StoreFeed } from "../../stores/feed.ts";

const CHANNEL = "callcard";
const POLL_MS = 250;
/** Enough that a busy database or process is not taken for a pooler. */
const POLLS_BEFORE_WARNING = 16;
const POOLER_WARNING =
  "callcard: The task store's LISTEN receives nothing, as happens behind a pooler in transaction " +
  `mode such as PgBouncer. It polls for other instances' updates every ${POLL_MS} ms instead; for prompt streams and ` +
  "cancels, use the database's direct URL or a pooler in session mode";

/** SQL that announces a row of `callcard_tasks`. Any role may listen, and an id can be a task's only key, so it is hashed. */
export const NOTIFY = `pg_notify('${CHANNEL}', version || ':' || encode(sha256(convert_to(id, 'UTF8')), 'hex'))`;

function digestOf(id: string): string {
  return createHash("sha256").update(id).digest("hex");
}

/** Tells the feed of every instance's updates, from one connection. Gives a function to call for each watched task. */
export function listenFor(sql: Sql, feed: StoreFeed): (id: string) => void {
  const { signal } = feed;
  // Errors are dropped: the store's own queries report an outage.
  const untilClosed = { firstMs: POLL_MS, maxMs: POLL_MS, signal };
  /** The ids of the watched tasks by their digests, and of some that are no longer watched. */
  let ids = new Map<string, string>();
  let pruneAt = 0;
  /** The payload of the test notification that has been sent and has yet to arrive. */
  let probe: string | undefined;
  let hasWarned = false;

  function onNotification(payload: string): void {
    if (payload === probe) {
      probe = undefined;
      feed.pollEvery(undefined);
    }
    const [, version, digest] = /^(\d{1,9}):(.*)$/.exec(payload) ?? [];
    if (ids.has(digest)) feed.changed(ids.get(digest)!, Number(version));
  }

  /** Called when listening starts or resumes. A pooler in transaction mode accepts `LISTEN` and passes nothing on. */
  async function onListening(): Promise<void> {
    const sent = probe = `probe:${crypto.randomUUID()}`;
    feed.pollEvery(POLL_MS);
    await retry(untilClosed, () => sql`SELECT pg_notify(${CHANNEL}, ${sent})`);
    // The pool works, so listeners can read what they missed.
    feed.refresh();
    for (let polls = 0; polls < POLLS_BEFORE_WARNING && probe === sent; polls++) await sleep(POLL_MS, signal);
    if (probe !== sent || hasWarned) return;
    hasWarned = true;
    console.warn(POOLER_WARNING);
  }

  // Once this has succeeded, the client itself listens again after a lost connection.
  retry(untilClosed, () => sql.listen(CHANNEL, onNotification, () => onListening().catch(() => {}))).catch(() => {});
  return (id) => {
    if (ids.size >= pruneAt) {
      ids = new Map(feed.ids.map((watched) => [digestOf(watched), watched]));
      pruneAt = 2 * ids.size + 64;
    }
    ids.set(digestOf(id), id);
  };
}
