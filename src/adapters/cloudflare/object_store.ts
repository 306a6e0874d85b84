import { messageOf } from "../../lib/errors.ts";
import { invalidOption } from "../../server/limits.ts";
import { DurableStore } from "../../stores/durable.ts";
import type { SqlValue } from "../../stores/tables.ts";
import { migrate } from "../sqlite/schema.ts";
import type { SqliteDriver } from "../sqlite/driver.ts";
import { sqliteTables, upcoming } from "../sqlite/tables.ts";

/** Half of the 2 MB that Cloudflare allows in a row. */
const MAX_VALUE_BYTES = 1_000_000;
/** Keeps the alarm from spinning on what stays due, and from firing for each task that expires. */
const SOONEST_MS = 1000;
/** An object that gets no event for 70 s may be evicted while it works, and an alarm is an event. */
const HEARTBEAT_MS = 30_000;

/** The part of a Durable Object's storage that is used. */
export interface ObjectStorage {
  sql: { exec(sql: string, ...values: SqlValue[]): { toArray(): unknown[] } };
  transactionSync<T>(work: () => T): T;
  setAlarm(at: number): Promise<void>;
}

/**
 * The store in a Durable Object's SQLite, which keeps the object's alarm set for whatever must happen next. A write
 * resolves before it is durable, but the runtime lets nothing leave the object until it is.
 */
export class ObjectStore extends DurableStore {
  /** Cloudflare bills each row that is written, so a stream is stored in larger batches than elsewhere. */
  readonly batch = { size: 12, ms: 600 };
  readonly #storage: ObjectStorage;
  readonly #driver: SqliteDriver;
  readonly #retentionMs: number;
  #alarmAt = Infinity;

  constructor(storage: ObjectStorage, retentionMs: number) {
    const driver: SqliteDriver = {
      maxValueBytes: MAX_VALUE_BYTES,
      isBilledByRow: true,
      query: <Row>(sql: string, ...values: SqlValue[]) => storage.sql.exec(sql, ...values).toArray() as Row[],
      read: (work) => Promise.resolve(work()),
      write: (work) => {
        const result = storage.transactionSync(work);
        // With no `await` between them, the runtime commits the write and its alarm together.
        this.#arm(SOONEST_MS);
        return Promise.resolve(result);
      },
      close() {},
    };
    try {
      driver.query("SELECT 1");
    } catch (error) {
      const advice = 'list the class in "new_sqlite_classes" in the wrangler file';
      throw invalidOption(`its Durable Object has no SQLite (${messageOf(error)}); ${advice}`);
    }
    storage.transactionSync(() => migrate(driver));
    super(sqliteTables(driver), retentionMs);
    this.#storage = storage;
    this.#driver = driver;
    this.#retentionMs = retentionMs;
  }

  /** Whether a lease has lapsed or a webhook is waiting. */
  get isDue(): boolean {
    return upcoming(this.#driver, this.#retentionMs).dueAt <= Date.now();
  }

  /** Sets the next alarm, if any is needed, once one has fired. */
  rearm(soonestMs: number = SOONEST_MS): void {
    this.#alarmAt = Infinity;
    this.#arm(soonestMs);
  }

  /** Only ever brings the alarm forward: setting it is billed as a write, and one that fires early does no harm. */
  #arm(soonestMs: number): void {
    const now = Date.now();
    const { dueAt, expiresAt } = upcoming(this.#driver, this.#retentionMs);
    const heartbeatAt = dueAt === Infinity ? Infinity : now + HEARTBEAT_MS;
    const at = Math.max(Math.min(dueAt, heartbeatAt, expiresAt), now + soonestMs);
    if (at >= this.#alarmAt) return;
    this.#alarmAt = at;
    // If it fails, the runtime restarts the object and sends none of its answers.
    void this.#storage.setAlarm(at);
  }
}
