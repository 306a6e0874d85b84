import type { CallcardError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { Buffers } from "../../server/buffers.ts";
import type { RequestContext } from "../../server/options.ts";
import { Refusal, shownError } from "../../server/refusal.ts";
import { identityOf, isSameAgent } from "../../server/store_name.ts";
import type { Runner } from "../../server/tasks/runner.ts";
import { TaskService } from "../../server/tasks/service.ts";
import { createServerContext, logError, type ServerContext } from "../../server/context.ts";
import { withToken } from "../../tool/caller.ts";
import { type FileKeeper, keeperOf } from "../../tool/files/keeper.ts";
import { type ObjectStorage, ObjectStore } from "./object_store.ts";
import { newIdIn } from "./placement.ts";
import { type Envelope, errorFrame, resultResponse } from "./relay.ts";
import { cancelOnDisconnect, NOT_STARTED, onFirstUse, type Setup } from "./worker.ts";

const RETRY_MS = 5000;
const ANOTHERS = "The agent's Durable Objects run another agent: try again if it has just been renamed; " +
  'otherwise its operator must give each agent its own class and "binding"';

/** The part of a Durable Object's state that is used. */
export interface ObjectState extends RequestContext {
  id: object;
  storage: ObjectStorage;
}

/** What a Worker and its objects count together, since any number of them may be in one isolate's memory. */
export interface Isolate {
  runners: Set<Runner>;
  /** Those of the first to be set up. */
  buffers?: Buffers;
  files?: FileKeeper["cache"];
}

/** One Durable Object: it stores and runs the tasks of the conversations that fall to it. It trusts its Worker. */
export class Shard<Bindings> {
  readonly #state: ObjectState;
  readonly #retentionMs: number;
  readonly #agent: () => Promise<{ identity: JsonObject; service: TaskService; server: ServerContext }>;
  #opened: ObjectStore | undefined;

  constructor(state: ObjectState, env: Bindings, setup: Setup<Bindings>, retentionMs: number, isolate: Isolate) {
    this.#state = state;
    this.#retentionMs = retentionMs;
    // Each object sets up for itself, since one may not use what another opened, even in the same isolate.
    const started = onFirstUse(setup, ({ toolkit, ...options }) => {
      const server = createServerContext(toolkit, { ...options, store: this.#store });
      server.buffers = isolate.buffers ??= server.buffers;
      const keeper = keeperOf(toolkit);
      keeper.cache = isolate.files ??= keeper.cache;
      const service = new TaskService(server, () => newIdIn(String(state.id)), isolate.runners);
      return { identity: identityOf(server), service, server };
    });
    this.#agent = () => started(env);
  }

  async fetch(request: Request): Promise<Response> {
    const { call, scope, token, agent: wanted }: Envelope = await request.json();
    const agent = await this.#agent().catch((error) => logError(error));
    if (!agent || !isSameAgent(wanted, agent.identity)) {
      // This code tells a client that nothing ran.
      return new Response(errorFrame(new Refusal("STOPPING", agent ? ANOTHERS : NOT_STARTED)));
    }
    const shown = (error: unknown): CallcardError => shownError(error, agent.server.report);
    try {
      const caller = scope.caller && withToken(scope.caller, token);
      const result = await agent.service.call(call, { ...scope, caller, runtime: this.#state });
      return cancelOnDisconnect(resultResponse(result, agent.server.buffers, shown), this.#state);
    } catch (error) {
      return new Response(errorFrame(shown(error)));
    }
  }

  /** Settles interrupted tasks, takes up webhooks and deletes what has expired. It does not wait for work it starts. */
  async alarm(): Promise<void> {
    const store = this.#store;
    let report = (error: unknown): void => logError(error);
    try {
      while (await store.expire());
      // Most alarms find nothing due, and setup may be slow.
      if (store.isDue) {
        const agent = await this.#agent();
        report = agent.server.report;
        await agent.service.sweep(this.#state);
      }
      store.rearm();
    } catch (error) {
      // The runtime would give up after six tries.
      report(error);
      store.rearm(RETRY_MS);
    }
  }

  /** Opened on first use, so that a failure is logged with its fix instead of breaking the constructor. */
  get #store(): ObjectStore {
    return this.#opened ??= new ObjectStore(this.#state.storage, this.#retentionMs);
  }
}
