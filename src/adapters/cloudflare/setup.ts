import { settlesWithin } from "../../lib/notifier.ts";
import { CallcardError } from "../../lib/errors.ts";
import { invalidOption } from "../../server/limits.ts";
import type { HandlerOptions, RequestContext } from "../../server/options.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { sleep } from "../../lib/wait.ts";

/** Workers end a request's work without running its `finally`, so an attempt this old may never finish. */
const PATIENCE_MS = 3000;
const GIVE_UP_MS = 30_000;
const POLL_MS = 10;

/** An agent's toolkit, and the options of `createHandler`. */
export interface AgentSetup extends HandlerOptions {
  /** Holds the skills to serve. */
  toolkit: Toolkit;
}

/** Builds the agent from the Worker's bindings. It runs on first use, since a Worker may do no I/O while it loads. */
export type Setup<Bindings> = (env: Bindings) => AgentSetup | Promise<AgentSetup>;

interface SetupAttempt {
  startedAt: number;
  /** Never rejects. */
  done: Promise<void>;
  failure?: { error: unknown };
}

/** What `build` makes of the first setup that succeeds. Requests that arrive together share one attempt. */
export class FirstUse<Bindings, Built extends object> {
  readonly #setup: Setup<Bindings>;
  readonly #build: (agent: AgentSetup, env: Bindings) => Built;
  #built: Built | undefined;
  #latest: SetupAttempt | undefined;

  constructor(setup: Setup<Bindings>, build: (agent: AgentSetup, env: Bindings) => Built) {
    this.#setup = setup;
    this.#build = build;
  }

  /** Rejects if the attempt that it waited for fails. The next call then makes another. */
  async get(env: Bindings, context: RequestContext | undefined): Promise<Built> {
    const giveUpAt = Date.now() + GIVE_UP_MS;
    let own: SetupAttempt | undefined;
    while (!this.#built) {
      const latest = this.#latest;
      const isLive = latest && !latest.failure && Date.now() - latest.startedAt < PATIENCE_MS;
      if (!isLive) own ??= this.#start(env, context);
      // A request that only awaits another's promise is ended as hung, so each keeps a timer of its own.
      await (own ? settlesWithin(own.done, POLL_MS) : sleep(POLL_MS));
      if (this.#built) break;
      const { failure } = own ?? latest!;
      if (failure) throw failure.error;
      if (Date.now() >= giveUpAt) {
        const reason = `"setup" did not finish in ${GIVE_UP_MS} ms; give what it waits for a shorter timeout`;
        throw new CallcardError("SETUP_TIMEOUT", `Cannot serve the agent: ${reason}`);
      }
    }
    return this.#built;
  }

  #start(env: Bindings, context: RequestContext | undefined): SetupAttempt {
    const attempt: SetupAttempt = {
      startedAt: Date.now(),
      done: this.#run(env).catch((error) => {
        attempt.failure = { error };
      }),
    };
    context?.waitUntil?.(attempt.done);
    this.#latest = attempt;
    return attempt;
  }

  async #run(env: Bindings): Promise<void> {
    const setup = this.#setup;
    const agent = await setup(env);
    if (typeof agent?.toolkit?.skills !== "function") {
      throw invalidOption('"setup" must return { toolkit, ...options }, where toolkit is "await createToolkit(…)"');
    }
    this.#built ??= this.#build(agent, env);
  }
}

/** Throws while the Worker loads, so that the deploy fails and not its first request. */
export function checkSetup(setup: unknown): void {
  if (typeof setup !== "function") throw invalidOption('"setup" must be a function from the bindings to the agent');
}
