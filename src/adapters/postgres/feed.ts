import { createHash } from "node:crypto";
import type { Sql } from "postgres";
import { sleep } from "../../lib/wait.ts";
import type { ChangeFeed } from "../../stores/durable.ts";
import type { Followers } from "../../stores/followers.ts";
import { fromSortKey, sortKey } from "../../stores/keys.ts";

const CHANNEL = "callcard";
const RETRY_MS = 250;
const POLL_MS = 250;
/** Enough that a busy database or process is not taken for a pooler. */
const POLLS_BEFORE_WARNING = 16;
const POOLER_WARNING =
  "callcard: The task store's LISTEN receives nothing, as happens behind a pooler in transaction " +
  `mode such as PgBouncer. It polls for other instances' updates every ${POLL_MS} ms instead; for prompt streams and ` +
  "cancels, use the database's direct URL or a pooler in session mode";

type ReadVersions = (ids: string[]) => Promise<{ id: string; version: number }[]>;

/** SQL that announces a row of `callcard_tasks`. Any role may listen, and an id can be a task's only key, so it is hashed. */
export const NOTIFY = `pg_notify('${CHANNEL}', version || ':' || encode(sha256(convert_to(id, 'UTF8')), 'hex'))`;

function digestOf(id: string): string {
  return createHash("sha256").update(sortKey(id)).digest("hex");
}

/** Receives every instance's updates, on one connection that is opened when a task is first watched. */
export class NotificationFeed implements ChangeFeed {
  readonly #sql: Sql;
  readonly #followers: Followers;
  readonly #closing = new AbortController();
  readonly #readVersions: ReadVersions;
  /** The ids of the watched tasks by their digests, and of some that are no longer watched. */
  #ids = new Map<string, string>();
  #pruneAt = 0;
  #listening?: Promise<unknown>;
  /** The payload of the test notification that has been sent and has yet to arrive. */
  #probe?: string;
  #hasWarned = false;

  constructor(sql: Sql, followers: Followers, readVersions: ReadVersions) {
    this.#readVersions = readVersions;
    this.#sql = sql;
    this.#followers = followers;
  }

  track(id: string): undefined {
    if (this.#ids.size >= this.#pruneAt) {
      this.#ids = new Map(this.#followers.ids().map((watched) => [digestOf(watched), watched]));
      this.#pruneAt = 2 * this.#ids.size + 64;
    }
    this.#ids.set(digestOf(id), id);
    // Once this has succeeded, the client itself listens again after a lost connection.
    this.#listening ??= this.#retryUntilClosed(() =>
      this.#sql.listen(CHANNEL, (payload) => this.#onNotification(payload), () => this.#onListening())
    );
  }

  close(): void {
    this.#closing.abort();
  }

  #onNotification(payload: string): void {
    if (payload === this.#probe) this.#probe = undefined;
    const match = /^(\d{1,9}):(.*)$/.exec(payload);
    // During a deploy, an instance of an earlier release sends the id itself.
    if (match) this.#followers.changed(this.#ids.get(match[2]) ?? fromSortKey(match[2]), Number(match[1]));
  }

  /** Called when listening starts or resumes. Waits for the pool to work, then has listeners read what they missed. */
  async #onListening(): Promise<void> {
    const probe = `probe:${crypto.randomUUID()}`;
    this.#probe = probe;
    if (!await this.#retryUntilClosed(() => this.#sql`SELECT pg_notify(${CHANNEL}, ${probe})`)) return;
    this.#followers.refreshAll();
    await this.#pollUntilArrival(probe);
  }

  /** A pooler in transaction mode accepts `LISTEN` and then passes on no notification, so the probe never arrives. */
  async #pollUntilArrival(probe: string): Promise<void> {
    const { signal } = this.#closing;
    for (let polls = 0; this.#probe === probe && !signal.aborted; polls++) {
      if (polls === POLLS_BEFORE_WARNING && !this.#hasWarned) {
        this.#hasWarned = true;
        console.warn(POOLER_WARNING);
      }
      try {
        await sleep(POLL_MS, signal);
        const ids = this.#followers.ids();
        if (!ids.length || this.#probe !== probe) continue;
        for (const { id, version } of await this.#readVersions(ids.map(sortKey))) {
          this.#followers.changed(fromSortKey(id), version);
        }
      } catch {
        // Nothing is lost: the next poll runs the same query.
      }
    }
  }

  /** Tries until it succeeds or the store closes. Errors are dropped: the store's own queries report an outage. */
  async #retryUntilClosed(attempt: () => Promise<unknown>): Promise<boolean> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        await attempt();
        return true;
      } catch {
        await sleep(RETRY_MS, signal).catch(() => {});
      }
    }
    return false;
  }
}
