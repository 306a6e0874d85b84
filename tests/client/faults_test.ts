import { assert, assertEquals, assertMatch } from "@std/assert";
import { getEventListeners } from "node:events";
import * as fc from "fast-check";
import { agentTools } from "../../mod.ts";
import { artifact, chunk, frame, task, update, v1Card } from "./fake_agent.ts";

const CALLS = 1000;
const AT_ONCE = 20;
const wordsOf = (text) => [`${text}:`, " one", " twö", " three"];

/** An agent that, unlike ours, would run a repeated message again. It streams or is polled, as the message asks. */
function startAgent(runs) {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.method === "GET") {
      return Response.json(v1Card({ capabilities: { streaming: request.url.includes("stream") } }, { url: "/" }));
    }
    const { method, params } = await request.json().catch(() => ({}));
    if (!method) return new Response(null, { status: 400 });
    const id = params.id ?? params.message.parts[0].text;
    if (method === "GetTask") {
      return Response.json({ result: task("completed", { id, artifacts: [artifact(wordsOf(id).join(""))] }) });
    }
    runs.set(id, (runs.get(id) ?? 0) + 1);
    const first = task("working", { id });
    if (method === "SendMessage") return Response.json({ result: first });
    const frames = [first, ...wordsOf(id).map((word) => chunk(word)), update("completed")].map(frame);
    const body = ReadableStream.from(frames).pipeThrough(new TextEncoderStream());
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  });
}

/** Passes bytes both ways. A call named in `cuts` loses its connection once, that many bytes into the exchange. */
function startProxy(port, cuts) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const open = new Set();

  async function relay(client) {
    const server = await Deno.connect({ hostname: "127.0.0.1", port });
    for (const side of [client, server]) side.setNoDelay();
    let left = Infinity;
    async function pump(from, to) {
      const buffer = new Uint8Array(65536);
      for (let size; (size = await from.read(buffer));) {
        const id = from === client && /call-\d+/.exec(new TextDecoder().decode(buffer.subarray(0, size)))?.[0];
        if (id) left = cuts.get(id) ?? Infinity;
        const allowed = Math.min(size, left);
        for (let sent = 0; sent < allowed;) sent += await to.write(buffer.subarray(sent, allowed));
        left -= allowed;
        if (id) from.call = to.call = id;
        if (cuts.has(from.call)) cuts.set(from.call, left);
        if (allowed < size) return cuts.delete(from.call);
      }
    }
    const pumps = [pump(client, server), pump(server, client)].map((pumping) => pumping.catch(() => {}));
    await Promise.race(pumps);
    for (const side of [client, server]) side.close();
    await Promise.all(pumps);
  }

  const accepting = (async () => {
    for await (const client of listener) {
      const relaying = relay(client).finally(() => open.delete(relaying));
      open.add(relaying);
    }
  })();
  /** Resolves only when the client has closed every connection. */
  const stop = () => (listener.close(), Promise.all([accepting, ...open]));
  return { url: `http://127.0.0.1:${listener.addr.port}`, open, stop };
}

Deno.test("1,000 calls through a proxy that cuts a third of them run nothing twice and leave nothing behind", {
  sanitizeOps: true,
  sanitizeResources: true,
}, async () => {
  const points = await fc.sample(fc.noBias(fc.nat(1200)), { seed: 3, numRuns: Math.ceil(CALLS / 3) });
  const cuts = new Map(points.map((point, index) => [`call-${index * 3}`, point]));
  const runs = new Map();
  const agent = startAgent(runs);
  const proxy = startProxy(agent.addr.port, cuts);
  const client = Deno.createHttpClient({});
  // The runtime's own fetch, with a pool of connections that can be closed.
  const { fetch } = globalThis;
  globalThis.fetch = (url, init) => fetch(url, { ...init, client });
  const { signal } = new AbortController();
  const outcomes = { answered: 0, lost: 0 };
  try {
    const load = async (card) => (await agentTools({ card: `${proxy.url}/${card}.json`, pollEvery: 1 }))[0];
    const tools = [await load("stream"), await load("poll")];
    let next = 0;
    await Promise.all(Array.from({ length: AT_ONCE }, async () => {
      for (let index; (index = next++) < CALLS;) {
        const id = `call-${index}`;
        let text = "";
        const onEvent = (event) => text += event.text ?? "";
        const { output, isError } = await tools[index % 2].execute({ task: id }, { signal, onEvent, timeout: 60_000 });
        if (isError) assertMatch(`${index % 3} ${output}`, /^0 .*so it was not sent again$/);
        else assertEquals([output, text, runs.get(id)], [wordsOf(id).join(""), output, 1]);
        outcomes[isError ? "lost" : "answered"]++;
      }
    }));
    assertEquals([...runs].filter(([, count]) => count > 1), []);
    assertEquals(cuts.size, 0, "Every planned cut happened");
    assert(outcomes.lost > 50 && outcomes.answered > CALLS - points.length + 50, JSON.stringify(outcomes));
    assertEquals(getEventListeners(signal, "abort"), []);
    assert(proxy.open.size <= 2 * AT_ONCE, "Only the pool's idle connections remain");
  } finally {
    globalThis.fetch = fetch;
    client.close();
    await proxy.stop();
    await agent.shutdown();
  }
});
