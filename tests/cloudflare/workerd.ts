// Starts Workers in real workerd, without nodejs_compat and with no way out to the network.
import { Miniflare } from "miniflare";
import { callerAt } from "./caller.ts";

const bundles = new Map();

export function bundle(url) {
  const args = ["bundle", "--quiet", "--platform", "browser", url];
  if (!bundles.has(url)) {
    const output = new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
    bundles.set(url, output.then(({ stdout }) => new TextDecoder().decode(stdout)));
  }
  return bundles.get(url);
}

/** `logs()` gives all that the Workers have written to their console. */
export async function startWorkerd(workers, options = {}) {
  let logs = "";
  const miniflare = new Miniflare({
    host: "127.0.0.1",
    // Otherwise it downloads a sample of this from Cloudflare.
    cf: false,
    handleRuntimeStdio(...streams) {
      for (const stream of streams) stream.on("data", (data) => logs += data);
    },
    workers: workers.map((worker) => ({
      modules: true,
      compatibilityDate: "2026-04-01",
      unsafeDirectSockets: [{ host: "127.0.0.1" }],
      outboundService: () => new Response(null, { status: 502 }),
      ...worker,
    })),
    ...options,
  });
  const urls = await Promise.all(workers.map(async ({ name }) => (await miniflare.unsafeGetDirectURL(name)).origin));
  return { urls, logs: () => logs, [Symbol.asyncDispose]: () => miniflare.dispose() };
}

/** Gives a function that declares tests to be run at the same time, since they mostly wait on workerd's own clock. */
export function concurrentTests(title) {
  const steps = [];
  const unchecked = { sanitizeOps: false, sanitizeResources: false, sanitizeExit: false };
  Deno.test(title, async (t) => void await Promise.all(steps.map((step) => t.step({ ...step, ...unchecked }))));
  return (name, fn) => void steps.push({ name, fn });
}

/** Waits for a state that nothing announces. */
export async function until(check, what) {
  for (const giveUpAt = Date.now() + 40_000; Date.now() < giveUpAt;) {
    const value = await check();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`Gave up waiting until ${what}`);
}

/** The test's end of the binding TEST. */
export class Probe {
  /** Each request from the Worker, as `{ name, body }`. */
  heard = [];
  /** What to answer, by name; a function's result is awaited. */
  answers = {};
  #gates = new Map();

  async answer(request) {
    const name = decodeURIComponent(new URL(request.url).pathname.slice(1));
    this.heard.push({ name, body: await request.text() });
    if (name.startsWith("hold/")) await this.#gate(name).promise;
    return new Response(await this.answers[name]?.() ?? "ok");
  }

  count(name) {
    return this.heard.filter((request) => request.name === name).length;
  }

  hears(name, times = 1) {
    return until(() => this.count(name) >= times, `the Worker says "${name}"`);
  }

  /** Lets the tasks that hold with this text go on. */
  release(text) {
    this.#gate(`hold/${text}`).resolve();
  }

  #gate(name) {
    if (!this.#gates.has(name)) this.#gates.set(name, Promise.withResolvers());
    return this.#gates.get(name);
  }
}

/** Runs agent.ts in two isolates. `near` calls the one that holds the Durable Objects, and `far` the other. */
export async function startAgent({ persist, useSQLite = true, binding = "SHARDS", ...options } = {}) {
  const probe = new Probe();
  const script = `globalThis.OPTIONS = ${JSON.stringify(options)};${await bundle(import.meta.resolve("./agent.ts"))}`;
  const workerd = await startWorkerd(
    ["near", "far"].map((name) => ({
      name,
      script,
      bindings: { GREETING: "hello" },
      serviceBindings: { TEST: (request) => probe.answer(request) },
      durableObjects: options.host === "worker"
        ? {}
        : { [binding]: { className: "Shard", scriptName: "near", useSQLite } },
    })),
    { durableObjectsPersist: persist },
  );
  const [near, far] = workerd.urls.map((url) => callerAt(url, "ann"));
  const inside = async () => await (await fetch(`${near.url}/inside`)).json();
  const evict = async () => await (await fetch(`${near.url}/evict`)).text();
  return { ...workerd, probe, near, far, inside, evict };
}
