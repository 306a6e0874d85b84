import { deferred } from "../lib/deferred.ts";

type Scoped = (work: () => void) => void;

interface AsyncStorage<Value> {
  run<Result>(value: Value, work: () => Result): Result;
  getStore(): Value | undefined;
}

interface AsyncHooks {
  AsyncLocalStorage?: { new <Value>(): AsyncStorage<Value>; snapshot?(): Scoped };
}

/** Asks the runtime for `AsyncLocalStorage` without importing it, since browsers and plain Workers have none. */
function asyncHooks(): AsyncHooks {
  const runtime = globalThis as AsyncHooks & { process?: { getBuiltinModule?(name: string): AsyncHooks | undefined } };
  return runtime.process?.getBuiltinModule?.("node:async_hooks") ?? runtime;
}

function currentAsyncContext(): Scoped {
  return asyncHooks().AsyncLocalStorage?.snapshot?.() ?? ((work) => work());
}

/** Remembers the async context of this call, and gives a function that gets it back. */
function rememberAsyncContext(): () => Scoped | Promise<Scoped> {
  if (!("Deno" in globalThis)) {
    // Workers tie a snapshot to the request that takes it, so it must be taken before the first.
    const scoped = currentAsyncContext();
    return () => scoped;
  }
  // Deno takes tens of milliseconds to load `process`, so that is put off until it is needed. A `then` callback runs in
  // the context in which it was registered, whoever resolves the promise.
  const needed = deferred();
  const scoped = needed.promise.then(currentAsyncContext);
  return () => {
    needed.resolve();
    return scoped;
  };
}

const moduleContext = /* @__PURE__ */ rememberAsyncContext();

/**
 * Runs `work` in the async context in which this module was loaded, so that it sees nothing that the current request
 * has put in an `AsyncLocalStorage`. The context in which a handler was built would not do, since that may be a request.
 */
export async function outsideRequest(work: () => void): Promise<void> {
  const scoped = await moduleContext();
  scoped(work);
}

/** A value that follows a function through its `await`s. Without `AsyncLocalStorage`, it lasts until the first one. */
export class AsyncVariable<Value> {
  #storage: AsyncStorage<Value> | undefined;
  #value: Value | undefined;

  /** Whether the value has been set, and follows `await`s. */
  get isTracked(): boolean {
    return !!this.#storage;
  }

  get(): Value | undefined {
    return this.#storage?.getStore() ?? this.#value;
  }

  run<Result>(value: Value, work: () => Result): Result {
    const { AsyncLocalStorage } = asyncHooks();
    if (AsyncLocalStorage) {
      this.#storage ??= new AsyncLocalStorage();
      return this.#storage.run(value, work);
    }
    const outer = this.#value;
    this.#value = value;
    try {
      return work();
    } finally {
      this.#value = outer;
    }
  }
}
