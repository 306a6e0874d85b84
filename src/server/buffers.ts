// Counts the large requests that are on their way in and the large replies that are on their way out, so that callers
// who stop sending or reading cannot fill the memory.
import { sleep } from "../lib/deadline.ts";
import { Refusal } from "./refusal.ts";

/** Up to this much is not counted: it is part of what any connection costs. */
export const SMALL_BYTES = 65_536;
/** A transfer that has not moved for this long gives way to one that needs its room. */
const STALL_MS = 10_000;
const WAIT_MS = 50;

/** One request's or reply's share of the buffers. */
export interface Transfer {
  /** The caller's id, or nothing without `auth`. */
  readonly owner: string | undefined;
  /** Lets go of what it holds. It may only set fields, since on Workers it is called from another request. */
  drop(): void;
}

export class Buffers {
  readonly #limit: number;
  /** The one that has gone longest without moving is first. */
  readonly #held = new Map<Transfer, { bytes: number; movedAt: number }>();
  #bytes = 0;

  /** `limit` is `limits.bufferBytes`. */
  constructor(limit: number) {
    this.#limit = limit;
  }

  /** For a caller who was refused, or whose transfer was dropped. */
  refusal(): Refusal {
    const reason = `Unfinished requests and unread replies would hold more than ${this.#limit} bytes`;
    return new Refusal("BUSY", `${reason} (limits.bufferBytes): try again`);
  }

  /** Whether a transfer that can be refused should start. A caller with others under way leaves half for the rest. */
  hasRoom(owner: string | undefined, bytes: number): boolean {
    if (bytes <= SMALL_BYTES || this.#bytes + bytes <= this.#limit / 2) return true;
    this.#dropDownTo(this.#limit / 2 - bytes, Date.now() - STALL_MS);
    const hasOthers = [...this.#held.keys()].some((other) => other.owner === owner);
    // One that is larger than the whole limit may go alone, since trying again would never help it.
    return !this.#bytes || this.#bytes + bytes <= this.#limit / (hasOthers ? 2 : 1);
  }

  /** Like `hold`, once there is room. */
  async reserve(transfer: Transfer, bytes: number): Promise<void> {
    while (!this.hasRoom(transfer.owner, bytes)) await sleep(WAIT_MS);
    this.hold(transfer, bytes);
  }

  /** Says that a transfer has moved and now holds `bytes`. Past the limit, those that have waited longest are dropped. */
  hold(transfer: Transfer, bytes: number): void {
    this.release(transfer);
    if (bytes <= SMALL_BYTES) return;
    this.#dropDownTo(Math.max(this.#limit - bytes, 0), Infinity);
    this.#held.set(transfer, { bytes, movedAt: Date.now() });
    this.#bytes += bytes;
  }

  /** Like `hold`, for a transfer that has not moved. It keeps its place, so it cannot outlast those that do move. */
  grow(transfer: Transfer, bytes: number): void {
    const held = this.#held.get(transfer);
    if (!held) return this.hold(transfer, bytes);
    this.#bytes += bytes - held.bytes;
    held.bytes = bytes;
    this.#dropDownTo(this.#limit, Infinity);
  }

  release(transfer: Transfer): void {
    this.#bytes -= this.#held.get(transfer)?.bytes ?? 0;
    this.#held.delete(transfer);
  }

  #dropDownTo(bytes: number, movedBy: number): void {
    for (const [transfer, { movedAt }] of this.#held) {
      if (this.#bytes <= bytes || movedAt > movedBy) return;
      this.release(transfer);
      transfer.drop();
    }
  }
}
