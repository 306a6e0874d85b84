/** The part of `fetch` that Callcard uses. It is always called as a plain function, as browsers and Workers demand. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** The part of a dispatcher that Node's `fetch` uses. The types are those of undici, the library behind it. */
interface Dispatcher {
  readonly isMockActive?: boolean;
  dispatch(options: object, handler: object): boolean;
}

/** The process's own dispatcher, which may be a proxy. undici 8 changed the form of a handler, and the key with it. */
function globalDispatcher(version: 1 | 2): Dispatcher | undefined {
  return Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`));
}

/** Whether Node's `fetch` has been given a proxy, by `NODE_USE_ENV_PROXY` or in code. */
export function usesProxy(): boolean {
  return /Proxy/.test((globalDispatcher(2) ?? globalDispatcher(1))?.constructor.name ?? "");
}

/**
 * Turns off the limit of 300 s that Node's `fetch` puts on silence, which would override a longer `timeout` of ours.
 * Other runtimes ignore the `dispatcher` option.
 */
const patientDispatcher: Dispatcher = {
  get isMockActive() {
    return (globalDispatcher(2) ?? globalDispatcher(1))?.isMockActive;
  },
  dispatch(options, handler) {
    const dispatcher = globalDispatcher("onConnect" in handler ? 1 : 2) ?? globalDispatcher(1);
    if (!dispatcher) throw new Error('This runtime has no global dispatcher; pass its own "fetch" as an option');
    return dispatcher.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
  },
};

/**
 * Looks up the runtime's `fetch` at each call, since it may be missing or replaced while modules load. Text goes as a
 * `Blob`: with any other body, Deno silently repeats a request when a reused connection drops, and work runs twice.
 */
export const globalFetch: Fetch = (url, init) => {
  const body = typeof init.body === "string" ? new Blob([init.body]) : init.body;
  return fetch(url, { dispatcher: patientDispatcher, ...init, body } as RequestInit);
};
