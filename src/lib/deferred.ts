/** A promise, and the function that fulfils it. */
export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

/** Node 20 lacks the standard's method for this. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((fulfil) => resolve = fulfil);
  return { promise, resolve };
}
