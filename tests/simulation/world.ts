// One run: sets the agents up, plays a story with its faults, and checks what must hold after every story.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { CallcardError, connect, createToolkit } from "../../mod.ts";
import { bank, byCaller, shop } from "./agents.ts";
import { Cluster } from "./cluster.ts";
import { deterministically, sleep } from "./determinism.ts";
import { LEASE_MS, parseSeed, Schedule } from "./faults.ts";
import { Ledger } from "./ledger.ts";
import { Network } from "./network.ts";
import { identityProvider, model, TOKEN } from "./services.ts";
import { STORIES } from "./stories.ts";

const LIMIT_MS = 5 * 60_000;
const isFinal = (state) => /completed|failed|canceled|rejected/.test(state);

class World {
  clusters = {};
  connections = {};
  /** The users' tools. */
  toolkit;
  #posts = [];
  #bugs = [];

  constructor(schedule) {
    this.schedule = schedule;
    this.network = new Network(schedule);
    this.ledger = new Ledger(schedule);
  }

  async start({ exchangesTokens }) {
    const hooks = async (request) => {
      this.#posts.push({ url: request.url, event: await request.json() });
      return new Response(null, { status: 204 });
    };
    for (const [name, handler] of Object.entries({ hooks, id: identityProvider, model: model() })) {
      this.network.hosts.set(`${name}.example`, { next: () => ({ name, handler }) });
    }
    const asUser = (agent) => ({ fetch: this.network.fetchOf(), credentials: byCaller(agent) });
    for (const [name, agent] of Object.entries({ bank, shop })) {
      const optionsOf = (instance, fetch) => agent({ ...this.ledger.of(instance), fetch, exchangesTokens });
      const cluster = this.clusters[name] = new Cluster(this, name, optionsOf);
      this.network.hosts.set(`${name}.example`, cluster);
      await cluster.start();
      await cluster.start();
      this.connections[name] = await connect({ card: `https://${name}.example` }, asUser(name));
    }
    const mcpConfig = { agents: { shop: { card: "https://shop.example" } } };
    this.toolkit = await createToolkit({ mcpConfig, ...asUser("shop") });
  }

  /** An instance's `onError`. Faults explain errors of Callcard's own, and no others. */
  report(instance, error) {
    this.schedule.note(`${instance.name} reports ${error}`);
    if (!(error instanceof CallcardError)) this.#bugs.push(error);
  }

  notifications(user) {
    return this.#posts.filter(({ url }) => url.endsWith(`/${user}`)).map(({ event }) => event);
  }

  async remoteTasksOf(id) {
    const task = await this.connections.shop.getTask(id, { caller: { id: "admin" } });
    return task.metadata.callcard.remoteTasks ?? [];
  }

  async check({ users, tasks }) {
    this.ledger.check();
    assertEquals(this.#bugs, []);
    assert(!JSON.stringify([this.schedule.trace, this.#posts]).includes(TOKEN), "A token was shown or reported");
    for (const [name, { database }] of Object.entries(this.clusters)) {
      assertEquals(
        database.states.size,
        users.length * tasks[name],
        `Twice, or lost: the number of tasks at the ${name}`,
      );
      assert(!database.wasGivenToken, `A token was stored at the ${name}`);
      for (const states of database.states.values()) {
        assert(isFinal(states.at(-1)), `Stuck: a task at the ${name} went ${states}`);
        assertEquals(new Set(states.slice(states.findIndex(isFinal))).size, 1, `A finished task changed: ${states}`);
      }
      assertEquals(await database.store.due(Infinity, 1), [], `Stuck: the ${name} still has work to do`);
      if (tasks[name]) await this.#checkPrivacy(this.connections[name], users, tasks[name]);
    }
  }

  async #checkPrivacy(agent, users, count) {
    const stranger = { caller: { id: "eve" } };
    assertEquals((await agent.listTasks({}, stranger)).tasks, []);
    for (const id of users) {
      const { tasks } = await agent.listTasks({}, { caller: { id } });
      assertEquals(tasks.length, count, `The tasks that ${id} sees`);
      assertEquals((await assertRejects(() => agent.getTask(tasks[0].id, stranger))).code, "TASK_NOT_FOUND");
    }
  }
}

/** Gives the points that the story passed, the faults that struck, a trace, and the `error` if a check failed. */
export async function simulate(seed) {
  const { story: name, number, faults } = parseSeed(seed);
  const story = STORIES[name];
  let schedule, points, error;
  await deterministically(number, LIMIT_MS, async () => {
    const world = new World(schedule = new Schedule());
    await world.start(story);
    schedule.begin(faults, story.targets);
    await Promise.all(story.users.map((user) => story.play(world, user)));
    // The last writes come after the user has been answered.
    await sleep(100);
    points = schedule.end();
    // Time for a stalled instance to come back, and for the leases of a dead one to lapse.
    const hasStragglers = schedule.struck.length > 0;
    await sleep(hasStragglers ? LEASE_MS * 2 : 0);
    await world.check(story);
  }).catch((thrown) => error = thrown);
  return { points, struck: schedule.struck, trace: schedule.trace, error };
}
