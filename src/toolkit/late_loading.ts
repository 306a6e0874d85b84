// A Worker's `setup` runs whenever an isolate or a shard wakes, mostly to answer a read, which needs no other agent. So
// a toolkit that is made in it loads its entries later.
import { AsyncVariable } from "../platform/async_context.ts";
import type { Source } from "./source.ts";
import type { Toolkit } from "./toolkit.ts";

const BEFORE_SKILL = Symbol("before a skill");

type LateToolkit = Toolkit & { [BEFORE_SKILL]?(): Promise<void> | undefined };

/** The setups that are running, by their own copy of the bindings, and whether each has looked for what is not loaded. */
const setups = /* @__PURE__ */ new WeakMap<object, { hasLooked: boolean }>();
/** For a toolkit that is not given those bindings. */
const current = /* @__PURE__ */ new AsyncVariable<object>();

/** Runs `setup`. One that looks at its toolkit's entries has seen too little, so it runs again with them loaded. */
export async function withLateLoading<Bindings, T>(
  env: Bindings,
  setup: (env: Bindings) => T | Promise<T>,
): Promise<T> {
  const [own, run] = [{ ...env } as Bindings & object, { hasLooked: false }];
  setups.set(own, run);
  try {
    const made = await current.run(own, () => setup(own));
    if (!run.hasLooked) return made;
  } catch (error) {
    if (!run.hasLooked && Object(error).code !== "TOOLKIT_NOT_READY") throw error;
  } finally {
    setups.delete(own);
  }
  return await setup(env);
}

/** Inside a setup, gives what makes a toolkit load late. Call it before any `await`, which a runtime may not follow. */
export function lateLoader(
  env: object | undefined,
): ((toolkit: Toolkit, sources: Source[]) => LateToolkit) | undefined {
  const run = setups.get(env!) ?? setups.get(current.get()!);
  return run && ((toolkit, sources) => {
    const pending = (): Source[] => sources.filter(({ state }) => state === "pending");
    const noted = <Args extends unknown[], T>(look: (...args: Args) => T) => (...args: Args): T => {
      run.hasLooked ||= pending().length > 0;
      return look(...args);
    };
    return Object.assign(toolkit, {
      get: noted(toolkit.get),
      status: noted(toolkit.status),
      // Providers meter tokens, so one is asked for only when an agent is called.
      [BEFORE_SKILL]: () => pending().length && !pending().some((one) => one.needsToken) ? toolkit.ready() : undefined,
    });
  });
}

/** Loads what a setup left for later, if anything, since a skill's code may list the tools without waiting. */
export function loadBeforeSkill(toolkit: LateToolkit): Promise<void> | undefined {
  return toolkit[BEFORE_SKILL]?.();
}
