// Counts what a memory store's settled tasks, or its conversations, take up, and chooses which to drop when it is full.

/** What has been finished for this long goes first, whoever's it is. Otherwise callers long gone would crowd out the rest. */
const STALE_MS = 3_600_000;
/** How long a result that its caller has yet to poll for is kept, even in a room that is over `maxBytes`. */
const UNREAD_MS = 60_000;

type Measure = "size" | "bytes";

/** A task or a conversation. It is its own link in a queue, since taking a `Map`'s first key slows with each deletion. */
export class Kept<Stored = unknown> {
  readonly key: string;
  record: Stored;
  /** Its caller polls, and has not read it since it settled. */
  isUnread = false;
  bytes = 0;
  addedAt = 0;
  /** A running task is in none. */
  queue?: Line<this>;
  older?: this;
  newer?: this;

  constructor(key: string, record: Stored) {
    this.key = key;
    this.record = record;
  }
}

interface Line<Item> extends Record<Measure, number> {
  owner: string;
  oldest?: Item;
  newest?: Item;
}

/** What one owner has in the room. `order` is lower for a holding that began earlier. */
type Holding<Item> = Record<"finished" | "waiting", Line<Item>> & { order: number };

/** A binary heap, so that making room does not cost a look at every owner. Of equal scores, the earlier holding is ahead. */
export class Ranking<Item extends { order: number }> {
  readonly items: Item[] = [];
  readonly #places = new Map<Item, number>();
  readonly #scoreOf: (item: Item) => number;

  constructor(scoreOf: (item: Item) => number) {
    this.#scoreOf = scoreOf;
  }

  /** Adds an item, or moves one whose score has changed. */
  update(item: Item, place: number = this.#places.get(item) ?? this.items.length): void {
    const { items } = this;
    for (let parent = (place - 1) >> 1; place > 0 && this.#isAhead(item, items[parent]); parent = (place - 1) >> 1) {
      this.#put(items[parent], place);
      place = parent;
    }
    for (let child = place * 2 + 1; child < items.length; child = place * 2 + 1) {
      if (child + 1 < items.length && this.#isAhead(items[child + 1], items[child])) child++;
      if (!this.#isAhead(items[child], item)) break;
      this.#put(items[child], place);
      place = child;
    }
    this.#put(item, place);
  }

  delete(item: Item): void {
    const last = this.items.pop()!;
    if (last !== item) this.update(last, this.#places.get(item));
    this.#places.delete(item);
  }

  #isAhead(one: Item, other: Item): boolean {
    return (this.#scoreOf(one) - this.#scoreOf(other) || other.order - one.order) > 0;
  }

  #put(item: Item, place: number): void {
    if (this.items[place] === item) return;
    this.items[place] = item;
    this.#places.set(item, place);
  }
}

export class Room<Item extends Kept> {
  readonly #limits: Record<Measure, number>;
  readonly #byOwner = new Map<string, Holding<Item>>();
  readonly #bySize = new Ranking<Holding<Item>>(({ finished, waiting }) => finished.size + waiting.size);
  readonly #byBytes = new Ranking<Holding<Item>>(({ finished, waiting }) => finished.bytes + waiting.bytes);
  readonly #byAge = new Ranking<Holding<Item>>(({ finished }) => -(finished.oldest?.addedAt ?? Infinity));
  readonly #waiting = { size: 0, bytes: 0 };
  #bytes = 0;
  #holdingsMade = 0;

  constructor(limits: Record<Measure, number>) {
    this.#limits = limits;
  }

  /** The oldest of what was finished at `time` or earlier. */
  finishedBy(time: number): Item | undefined {
    const oldest = this.#byAge.items[0]?.finished.oldest;
    return oldest && oldest.addedAt <= time ? oldest : undefined;
  }

  /** Makes it the newest. A conversation counts as finished. */
  add(item: Item, owner: string, kind: "finished" | "waiting", bytes: number): void {
    this.remove(item);
    if (!this.#byOwner.has(owner)) {
      const [finished, waiting] = [{ owner, size: 0, bytes: 0 }, { owner, size: 0, bytes: 0 }];
      this.#byOwner.set(owner, { finished, waiting, order: this.#holdingsMade++ });
    }
    const queue = this.#byOwner.get(owner)![kind];
    item.queue = queue;
    item.bytes = bytes;
    item.addedAt = Date.now();
    item.older = queue.newest;
    if (queue.newest) queue.newest.newer = item;
    else queue.oldest = item;
    queue.newest = item;
    this.#count(queue, 1, bytes);
  }

  remove(item: Item): void {
    const { queue, older, newer } = item;
    if (!queue) return;
    if (older) older.newer = newer;
    else queue.oldest = newer;
    if (newer) newer.older = older;
    else queue.newest = older;
    // A removed item that is still in the old generation would otherwise keep its neighbours alive.
    item.queue = item.older = item.newer = undefined;
    this.#count(queue, -1, -item.bytes);
  }

  /** The next to drop, or `undefined` if there is room or none may go. `count` includes running tasks. */
  nextToDrop(count: number, spared?: Item): Item | undefined {
    const measure = count > this.#limits.size ? "size" : "bytes";
    if (measure === "bytes" && this.#bytes <= this.#limits.bytes) return undefined;
    const now = Date.now();
    const stale = this.finishedBy(now - STALE_MS);
    const [holding] = (measure === "size" ? this.#bySize : this.#byBytes).items;
    if (stale || !holding) return stale;
    const firstToGo = (queue: Line<Item>): Item | undefined => {
      for (let item = queue.oldest; item; item = item.newer) {
        const isAwaited = measure === "bytes" && item.isUnread && item.addedAt > now - UNREAD_MS;
        if (item !== spared && !isAwaited) return item;
      }
    };
    const { finished, waiting } = holding;
    // Abandoned questions must not crowd out results.
    if (this.#waiting[measure] > this.#limits[measure] / 2) return firstToGo(waiting) ?? firstToGo(finished);
    // Results that may go soon are no reason to drop a question.
    if (measure === "bytes" && finished.size > 0) return firstToGo(finished);
    return firstToGo(finished) ?? firstToGo(waiting);
  }

  /** Whether to refuse this owner a new task: the one that holds the most at the limit, and the others at twice that. */
  isClosedTo(owner: string): boolean {
    const { bytes } = this.#limits;
    return this.#bytes > bytes && (this.#bytes > bytes * 2 || this.#byBytes.items[0].finished.owner === owner);
  }

  /** Records a change to a queue. A holding that is left empty is forgotten. */
  #count(queue: Line<Item>, size: number, bytes: number): void {
    const holding = this.#byOwner.get(queue.owner)!;
    queue.size += size;
    queue.bytes += bytes;
    this.#bytes += bytes;
    if (queue === holding.waiting) {
      this.#waiting.size += size;
      this.#waiting.bytes += bytes;
    }
    const isEmpty = holding.finished.size + holding.waiting.size === 0;
    if (isEmpty) this.#byOwner.delete(queue.owner);
    for (const ranking of [this.#bySize, this.#byBytes, this.#byAge]) {
      if (isEmpty) ranking.delete(holding);
      else ranking.update(holding);
    }
  }
}
