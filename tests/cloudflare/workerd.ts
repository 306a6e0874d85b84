// Starts Workers in real workerd, by default with no way out to the network.
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { bundle as bundleAnew } from "../runtimes/bundle.ts";
import { callerAt } from "./caller.ts";

/** Node compatibility is on by default. Tests go without it, which is stricter, unless they ask or NODE_COMPAT is set. */
export const FLAGS = {
  "without Node compatibility": ["no_nodejs_compat", "no_nodejs_compat_v2"],
  "with Node compatibility": [],
};

const bundles = new Map();

export function bundle(url) {
  if (!bundles.has(url)) bundles.set(url, bundleAnew(url));
  return bundles.get(url);
}

/** `logs()` gives all that the Workers have written to their console. */
export async function startWorkerd(workers, { persist } = {}) {
  let logs = "";
  const miniflare = new Miniflare(convertV4MiniflareOptions({
    host: "127.0.0.1",
    // Otherwise it downloads a sample of this from Cloudflare.
    cf: false,
    handleStructuredLogs: ({ message }) => void (logs += `${message}\n`),
    resourcePersistencePath: persist,
    isolatedResourcePersistencePath: persist,
    workers: workers.map(({ script, ...worker }) => ({
      modules: [{ type: "ESModule", path: "main.js", contents: script }],
      compatibilityDate: "2026-12-17",
      compatibilityFlags: FLAGS[`${Deno.env.has("NODE_COMPAT") ? "with" : "without"} Node compatibility`],
      unsafeDirectSockets: [{ host: "127.0.0.1" }],
      outboundService: () => new Response(null, { status: 502 }),
      ...worker,
    })),
  }));
  try {
    const urls = await Promise.all(workers.map(async ({ name }) => (await miniflare.unsafeGetDirectURL(name)).origin));
    return { urls, url: urls[0], logs: () => logs, [Symbol.asyncDispose]: () => miniflare.dispose() };
  } catch (error) {
    // Disposing of a runtime that never started rejects with the same error.
    await miniflare.dispose().catch(() => {});
    throw new Error(`workerd did not start: ${logs}`, { cause: error });
  }
}

/** A service binding, or a Worker's way out, that a `Request => Response` handler of the test answers. */
export function answeredBy(handler) {
  return async (request) => {
    const body = await request.text() || undefined;
    return await handler(new Request(request.url, { method: request.method, headers: [...request.headers], body }));
  };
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
    { persist },
  );
  const [near, far] = workerd.urls.map((url) => callerAt(url, "ann"));
  const inside = async () => await (await fetch(`${near.url}/inside`)).json();
  const evict = async () => await (await fetch(`${near.url}/evict`)).text();
  return { ...workerd, probe, near, far, inside, evict };
}
