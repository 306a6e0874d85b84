import type { TaskUpdate } from "../protocol/event.ts";
import { sleep } from "../lib/wait.ts";
import { Listeners } from "./listeners.ts";
import type { TaskListener } from "./store.ts";
import type { LogTail } from "./tables.ts";

const RETRY_MS = 250;

/** Which versions of a task its listeners have been given. */
interface FollowerPosition {
  /** The last version announced to them, or the task's version when they were added; 0 if unknown. */
  announced: number;
  /** The last version that is known to be stored. */
  stored: number;
  /** How many writes this process has under way. Each announces itself, so the log need not be read for it. */
  pendingWrites: number;
  isCatchingUp: boolean;
}

/** Gives each watched task's listeners one sequence of updates, from this process and from others, without repeats. */
export class Followers {
  readonly #listeners = new Listeners();
  readonly #positions = new Map<string, FollowerPosition>();
  readonly #closing = new AbortController();
  readonly #tail: (id: string, after: number) => Promise<LogTail | undefined>;

  constructor(tail: (id: string, after: number) => Promise<LogTail | undefined>) {
    this.#tail = tail;
  }

  /** Adds a listener to a task whose current version is `version`, or 0 if that is unknown. */
  add(id: string, listener: TaskListener, version = 0): () => void {
    if (!this.#positions.has(id)) this.#positions.set(id, positionAt(version));
    const remove = this.#listeners.add(id, listener);
    return () => {
      remove();
      if (!this.#listeners.has(id)) this.#positions.delete(id);
    };
  }

  /** The tasks that someone is watching. */
  ids(): string[] {
    return [...this.#positions.keys()];
  }

  /** Awaits a write of this process, and announces it if it took effect. */
  async writing(
    id: string,
    version: number,
    updates: readonly TaskUpdate[],
    write: Promise<boolean>,
  ): Promise<boolean> {
    const position = this.#positions.get(id);
    if (position) position.pendingWrites++;
    try {
      const written = await write;
      if (written) this.#announce(id, version, updates);
      return written;
    } finally {
      if (position) {
        position.pendingWrites--;
        if (position.pendingWrites === 0 && position.announced < position.stored) void this.#catchUp(id, position);
      }
    }
  }

  /** Called when any process, including this one, has stored this version. */
  changed(id: string, version: number): void {
    const position = this.#positions.get(id);
    if (!position || version <= position.announced) return;
    position.announced ||= version - 1;
    position.stored = Math.max(position.stored, version);
    void this.#catchUp(id, position);
  }

  /** Makes every listener read its task again. Called when notifications may have been lost. */
  refreshAll(): void {
    for (const id of this.ids()) {
      // An earlier listener may have removed this one.
      if (!this.#positions.has(id)) continue;
      this.#positions.set(id, positionAt(0));
      this.#listeners.notify(id);
    }
  }

  close(): void {
    this.#positions.clear();
    this.#closing.abort();
  }

  #announce(id: string, version: number, updates?: readonly TaskUpdate[]): void {
    const position = this.#positions.get(id);
    if (!position || version <= position.announced) return;
    const skipped = position.announced !== 0 && version > position.announced + 1;
    position.announced = version;
    this.#listeners.notify(id, version, skipped ? undefined : updates);
  }

  /** Reads the log and announces what is stored but not yet announced. */
  async #catchUp(id: string, position: FollowerPosition): Promise<void> {
    if (position.isCatchingUp) return;
    position.isCatchingUp = true;
    while (position.announced < position.stored && !position.pendingWrites && this.#positions.get(id) === position) {
      const { announced, stored } = position;
      let tail: LogTail | undefined;
      try {
        tail = await this.#tail(id, announced);
      } catch {
        // Retries while someone listens, since after a task's last update no notification will prompt another read.
        await sleep(RETRY_MS, this.#closing.signal).catch(() => {});
        continue;
      }
      if (position.stored === stored) position.stored = 0;
      if (!tail) this.#listeners.notify(id);
      else if (tail.base > announced) this.#announce(id, tail.version);
      else {
        for (let version = announced + 1; version <= tail.version; version++) {
          this.#announce(id, version, JSON.parse(tail.entries.get(version) ?? "[]"));
        }
      }
    }
    position.isCatchingUp = false;
  }
}

function positionAt(version: number): FollowerPosition {
  return { announced: version, stored: 0, pendingWrites: 0, isCatchingUp: false };
}
