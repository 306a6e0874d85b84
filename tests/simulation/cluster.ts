// An agent as it is deployed: instances on one database, behind a load balancer, and replaced when they end.
import { createClient, createHandler, createToolkit } from "../../mod.ts";
import { Database } from "./database.ts";
import { sleep } from "./determinism.ts";
import { userOf } from "./services.ts";

const RESTART_MS = 1_000;

/** A process. Its code cannot be killed, so once it is dead, all that it asks of the world goes unanswered. */
class Instance {
  /** Aborts when the process ends, which breaks its connections. */
  life = new AbortController();
  /** Whether it crashed or stalled, either of which may leave a step done but not stored. */
  wasCutOff = false;
  handler;
  #pause;

  constructor(agent, number) {
    Object.assign(this, { agent, number, name: `${agent.name}${number}` });
  }

  /** Awaited before each of its dealings with the world. */
  async running() {
    await this.#pause;
    if (this.life.signal.aborted) await new Promise(() => {});
  }

  crash() {
    this.wasCutOff = true;
    this.#exit();
  }

  stall(ms) {
    this.wasCutOff = true;
    this.#pause = sleep(ms);
  }

  async stop() {
    await this.handler.close();
    // Its last responses get out.
    await sleep(50);
    this.#exit();
  }

  #exit() {
    if (this.life.signal.aborted) return;
    this.life.abort();
    this.agent.replace(this);
  }
}

export class Cluster {
  instances = [];
  #started = 0;
  #turn = 0;
  #world;
  #toolkitOptions;

  /** `toolkitOptions` gives the options of an instance's toolkit. */
  constructor(world, name, toolkitOptions) {
    this.name = name;
    this.database = new Database(world.schedule);
    this.#world = world;
    this.#toolkitOptions = toolkitOptions;
  }

  async start() {
    const instance = new Instance(this, this.#started++);
    const fetch = this.#world.network.fetchOf(instance);
    const toolkit = await createToolkit({ ...this.#toolkitOptions(instance, fetch), fetch });
    instance.handler = createHandler(toolkit, {
      a2a: { name: this.name },
      store: this.database.connect(instance),
      client: createClient({ baseUrl: "https://model.example", style: "openai", model: "scripted", fetch }),
      auth: (request) => {
        const token = request.headers.get("authorization")?.replace("Bearer ", "");
        const id = userOf(token, this.name);
        return id ? { id, token } : undefined;
      },
      admin: ({ id }) => id === "admin",
      push: { fetch, allowOrigins: ["https://hooks.example"] },
      onError: (error) => instance.life.signal.aborted || this.#world.report(instance, error),
    });
    this.instances.push(instance);
    instance.handler.recover();
  }

  async replace(instance) {
    this.#world.schedule.note(`${instance.name} is gone`);
    this.instances = this.instances.filter((other) => other !== instance);
    await sleep(RESTART_MS);
    await this.start();
  }

  /** Takes turns, so that an answer or a cancel goes to another instance than its task did. */
  next() {
    return this.instances[this.#turn++ % this.instances.length];
  }
}
