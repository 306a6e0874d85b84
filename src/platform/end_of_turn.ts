let ending: Promise<void> | undefined;
let release: (() => void) | undefined;

function end(): void {
  release?.();
  ending = release = undefined;
}

/**
 * Resolves once the event loop has taken in all the I/O that is ready, or gives `undefined` in a runtime that cannot say
 * when. Each caller sets a timer of its own, since Workers end a request that only awaits another's promise.
 */
export function endOfTurn(): Promise<void> | undefined {
  const { setImmediate } = globalThis as { setImmediate?(callback: () => void): unknown };
  if (!setImmediate) return undefined;
  setImmediate(end);
  return ending ??= new Promise((resolve) => release = resolve);
}
