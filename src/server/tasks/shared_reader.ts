import { settlesWithin } from "../../lib/notifier.ts";
import type { TaskRecord } from "../../stores/store.ts";

/** Reads a task, given the last version that was read. */
type LoadTask = (known: TaskRecord) => Promise<TaskRecord | undefined>;

/** Reads one task for all of its subscribers in this process, so that a thousand cost the store no more than one. */
export class SharedReader {
  /** How many subscriptions use it. */
  users = 0;
  readonly #patienceMs: number;
  #latest: TaskRecord;
  #readAt = 0;
  #current: Promise<unknown> | undefined;
  #next: Promise<TaskRecord | undefined> | undefined;

  /** Workers may drop the request that began a read, so nobody waits for another's longer than `patienceMs`. */
  constructor(record: TaskRecord, patienceMs: number) {
    this.#latest = record;
    this.#patienceMs = patienceMs;
  }

  get latest(): TaskRecord {
    return this.#latest;
  }

  /** When a read last found the task at this version, or 0. */
  confirmedAt(version: number): number {
    return this.#latest.version === version ? this.#readAt : 0;
  }

  /** Joins the next read. One that is under way will not do, since it may have begun before the latest write. */
  async read(load: LoadTask): Promise<TaskRecord | undefined> {
    this.#next ??= this.#readAfterCurrent(load);
    const next = this.#next;
    if (await settlesWithin(next, this.#patienceMs)) return await next;
    if (this.#next === next) this.#next = undefined;
    this.#current = undefined;
    return await load(this.#latest);
  }

  async #readAfterCurrent(load: LoadTask): Promise<TaskRecord | undefined> {
    await this.#current;
    this.#next = undefined;
    const reading = load(this.#latest);
    // Its own readers get its failure.
    this.#current = reading.catch(() => {});
    const record = await reading;
    if (record) {
      this.#latest = record;
      this.#readAt = Date.now();
    }
    return record;
  }
}
