/** A map that forgets the entries used longest ago once it holds too much. */
export class LruMap<Value> {
  readonly #entries = new Map<string, { value: Value; size: number }>();
  readonly #max: number;
  readonly #sizeOf: (value: Value, key: string) => number;
  #size = 0;

  /** Without `sizeOf`, `max` is a number of entries. */
  constructor(max: number, sizeOf = (_value: Value, _key: string): number => 1) {
    this.#max = max;
    this.#sizeOf = sizeOf;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#entries.set(key, entry);
    return entry?.value;
  }

  set(key: string, value: Value): void {
    const size = this.#sizeOf(value, key);
    this.delete(key);
    // What could never fit must not push out all that does.
    if (size > this.#max) return;
    this.#entries.set(key, { value, size });
    this.#size += size;
    while (this.#size > this.#max) this.delete(this.#entries.keys().next().value!);
  }

  delete(key: string): void {
    this.#size -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}
