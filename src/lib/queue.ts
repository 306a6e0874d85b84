/** Turns callbacks into an async iterable: producers push items, and one consumer reads them with `for await`. */
export class Queue<Item> {
  readonly #capacity: number;
  #items: Item[] = [];
  #ended = false;
  #failure?: { error: unknown };
  #wakeConsumer?: () => void;
  #room?: Promise<void>;
  #wakeProducers?: () => void;

  /** `capacity` is how many items may wait before `push` asks its caller to pause. */
  constructor(capacity = Infinity) {
    this.#capacity = capacity;
  }

  /** Adds an item, unless the queue has ended. When the queue is full, returns a promise that resolves once it is not. */
  push(item: Item): void | Promise<void> {
    if (this.#ended) return;
    this.#items.push(item);
    this.#wakeConsumer?.();
    if (this.#items.length < this.#capacity) return;
    this.#room ??= new Promise((resolve) => this.#wakeProducers = resolve);
    return this.#room;
  }

  /** Ends the consumer's loop, after the items that are waiting. */
  end(): void {
    this.#ended = true;
    this.#wakeConsumer?.();
    this.#wakeProducers?.();
  }

  /** Makes the consumer's loop throw, after the items that are waiting. Does nothing once the queue has ended. */
  fail(error: unknown): void {
    if (!this.#ended) this.#failure = { error };
    this.end();
  }

  /** Yields the items in order. Leaving the loop early ends the queue. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void> {
    try {
      while (this.#items.length || !this.#ended) {
        if (!this.#items.length) await new Promise<void>((resolve) => this.#wakeConsumer = resolve);
        const batch = this.#items;
        this.#items = [];
        this.#room = undefined;
        this.#wakeProducers?.();
        for (const item of batch) yield item;
      }
      if (this.#failure) throw this.#failure.error;
    } finally {
      this.end();
    }
  }
}
