import { memoryStore, StoreError } from "../../mod.ts";
import { sleep } from "./determinism.ts";
import { TOKEN } from "./services.ts";

const copy = (value) => value === undefined ? undefined : JSON.parse(JSON.stringify(value));
const latency = () => sleep(1 + Math.floor(Math.random() * 3));

/** One agent's store, as a server across a network: it is slow, shares no object with its clients, and can be down. */
export class Database {
  /** The states that each task has been stored in, by its id. */
  states = new Map();
  store = memoryStore();
  wasGivenToken = false;
  #schedule;
  #downUntil = 0;

  constructor(schedule) {
    this.#schedule = schedule;
  }

  failFor(ms) {
    this.#downUntil = Date.now() + ms;
  }

  /** The `Store` of one instance. */
  connect(instance) {
    const operation = (kind, method, onResult) => async (...given) => {
      const args = given.map(copy);
      this.wasGivenToken ||= JSON.stringify(args).includes(TOKEN);
      await latency();
      await instance.running();
      const { task, version } = args[0];
      const detail = task ? ` ${task.id.slice(-4)} v${version} ${task.status.state}` : "";
      const fault = this.#schedule.reach(kind, `${instance.name} ${method}${detail}`);
      fault.before?.(instance);
      await instance.running();
      this.#checkUp();
      const result = copy(await this.store[method](...args));
      onResult?.(result, task);
      fault.after?.(instance);
      this.#checkUp();
      await latency();
      await instance.running();
      return result;
    };
    return {
      create: operation("write", "create", (holder, task) => holder || this.states.set(task.id, [task.status.state])),
      update: operation("write", "update", (done, task) => done && this.states.get(task.id).push(task.status.state)),
      putContext: operation("write", "putContext"),
      get: operation("read", "get"),
      list: operation("read", "list"),
      due: operation("read", "due"),
      getContext: operation("read", "getContext"),
      watch: (id, listener) => this.#watch(instance, id, listener),
      close: () => Promise.resolve(),
    };
  }

  #watch(instance, id, listener) {
    // As on PostgreSQL, some instances hear only that there is a new version.
    const hearsUpdates = instance.number % 2 === 0;
    let isWatching = true;
    const unwatch = this.store.watch(id, async (version, updates) => {
      await sleep(2);
      await instance.running();
      if (isWatching) listener(version, hearsUpdates ? copy(updates) : undefined);
    });
    return () => {
      isWatching = false;
      unwatch();
    };
  }

  #checkUp() {
    if (Date.now() < this.#downUntil) throw new StoreError("STORE_UNAVAILABLE", "The store is down");
  }
}
