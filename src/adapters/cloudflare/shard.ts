import type { CallcardError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { RequestContext } from "../../server/options.ts";
import { Refusal, shownError } from "../../server/refusal.ts";
import { identityOf, isSameAgent } from "../../server/store_name.ts";
import { TaskService } from "../../server/tasks/service.ts";
import { createServerContext, logError, type ServerContext } from "../../server/context.ts";
import { type Envelope, errorResponse, openEnvelope, resultResponse } from "./frames.ts";
import { type ObjectStorage, ObjectStore } from "./object_store.ts";
import { cancelOnDisconnect } from "./cancel_on_disconnect.ts";
import { newIdIn } from "./placement.ts";
import { FirstUse, type Setup } from "./setup.ts";
import { NOT_STARTED } from "./worker.ts";

const RETRY_MS = 5000;
const ANOTHERS = "The agent's Durable Objects run another agent: try again if it has just been renamed; " +
  'otherwise its operator must give each agent its own class and "binding"';

/** The part of a Durable Object's state that is used. */
export interface ObjectState extends RequestContext {
  id: object;
  storage: ObjectStorage;
}

interface ShardAgent {
  identity: JsonObject;
  service: TaskService;
  report: ServerContext["report"];
}

/** One Durable Object: it stores and runs the tasks of the conversations that fall to it. It trusts its Worker. */
export class Shard<Bindings> {
  readonly #state: ObjectState;
  readonly #env: Bindings;
  readonly #retentionMs: number;
  readonly #agent: FirstUse<Bindings, ShardAgent>;
  #opened: ObjectStore | undefined;

  constructor(state: ObjectState, env: Bindings, setup: Setup<Bindings>, retentionMs: number) {
    this.#state = state;
    this.#env = env;
    this.#retentionMs = retentionMs;
    // Each object sets up for itself, since one may not use what another opened, even in the same isolate.
    this.#agent = new FirstUse(setup, ({ toolkit, ...options }) => {
      const server = createServerContext(toolkit, { ...options, store: this.#store });
      const service = new TaskService(server, () => newIdIn(String(state.id)));
      return { identity: identityOf(server), service, report: server.report };
    });
  }

  async fetch(request: Request): Promise<Response> {
    const envelope: Envelope = await request.json();
    const { call, scope } = openEnvelope(envelope);
    const agent = await this.#agent.get(this.#env, this.#state).catch((error) => logError(error));
    // This code tells a client that nothing ran.
    if (!agent) return errorResponse(new Refusal("STOPPING", NOT_STARTED));
    const isOurs = !envelope.agent || isSameAgent(envelope.agent, agent.identity);
    if (!isOurs) return errorResponse(new Refusal("STOPPING", ANOTHERS));
    const shown = (error: unknown): CallcardError => shownError(error, agent.report);
    try {
      const result = await agent.service.call(call, { ...scope, runtime: this.#state });
      return cancelOnDisconnect(resultResponse(result, shown), this.#state);
    } catch (error) {
      return errorResponse(shown(error));
    }
  }

  /** Settles interrupted tasks, takes up webhooks and deletes what has expired. It does not wait for work it starts. */
  async alarm(): Promise<void> {
    const store = this.#store;
    let report: ShardAgent["report"] = (error) => logError(error);
    try {
      while (await store.expire());
      // Most alarms find nothing due, and setup may be slow.
      if (store.isDue) {
        const agent = await this.#agent.get(this.#env, this.#state);
        report = agent.report;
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
