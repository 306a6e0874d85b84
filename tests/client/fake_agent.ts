// An agent that exists only as an injected `fetch`, so that tests can name any host without reaching it.
import { agentTools } from "../../mod.ts";

export const ORIGIN = "https://desk.example";
export const CARD_URL = `${ORIGIN}/.well-known/agent-card.json`;

export function v1Card(fields = {}, entry = {}) {
  const supportedInterfaces = [{ url: `${ORIGIN}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0", ...entry }];
  return { name: "Desk", skills: [{ id: "help" }], supportedInterfaces, ...fields };
}

export const STREAMING = v1Card({ capabilities: { streaming: true } });
export const v03Card = (fields) => ({ name: "Desk", skills: [{ id: "help" }], url: `${ORIGIN}/rpc`, ...fields });

export const message = (text, fields) => ({ messageId: "m", role: "ROLE_AGENT", parts: [{ text }], ...fields });
export const status = (state, text) => ({ state, message: text && message(text) });
export const artifact = (text, artifactId = "a") => ({ artifactId, parts: [{ text }] });
export const task = (state, fields) => ({ id: "t1", contextId: "c1", status: status(state), ...fields });
export const done = (text = "ok") => task("completed", { artifacts: [artifact(text)] });
export const update = (state, text) => ({ statusUpdate: { taskId: "t1", status: status(state, text) } });
export const chunk = (text, append = true, id = "a") => ({
  artifactUpdate: { taskId: "t1", artifact: artifact(text, id), append },
});

export const rpcError = (code, message = "No") => Response.json({ jsonrpc: "2.0", id: 1, error: { code, message } });
export const http = (status, body = "", headers = {}) => new Response(body, { status, headers });
export const redirect = (status, location) => http(status, "", { location });
export const frame = (result) => `data: ${JSON.stringify({ jsonrpc: "2.0", id: 1, result })}\n\n`;

/** What Deno's `fetch` throws where nothing listens. */
export const refused = (url = ORIGIN) =>
  new TypeError("fetch failed", {
    cause: new Error(
      `error sending request for url (${url}): client error (Connect): Connection refused (os error 111)`,
    ),
  });

/** A stream of results, raw text or bytes, one read each. It then closes, breaks or stays open. */
export function sse(items, ending = "close") {
  const pieces = items[Symbol.iterator]();
  const body = new ReadableStream({
    pull(controller) {
      const { done, value } = pieces.next();
      if (value instanceof Uint8Array) controller.enqueue(value);
      else if (!done) controller.enqueue(new TextEncoder().encode(typeof value === "string" ? value : frame(value)));
      else if (ending === "close") controller.close();
      else if (ending === "break") controller.error(new TypeError("connection reset"));
    },
  }, { highWaterMark: 0 });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

/** A `fetch` that records each request. `answer` gives a response, an error to throw, or a body as JSON. */
export function recorder(answer) {
  const requests = [];
  async function fetch(url, init) {
    const json = init.body?.startsWith("{") ? JSON.parse(init.body) : undefined;
    const request = { url, ...init, json, rpc: json?.method, params: json?.params };
    requests.push(request);
    const reply = await answer(request);
    if (reply instanceof Error) throw reply;
    return reply instanceof Response ? reply : Response.json(reply);
  }
  return { fetch, requests };
}

/**
 * Serves a card, and answers each later request from `replies`: a function of the request, or a list whose last item
 * repeats. A plain object is a JSON-RPC result.
 */
export function fakeAgent(replies = [done()], card = v1Card()) {
  const calls = [];
  const { fetch, requests } = recorder(async (request) => {
    if (request.url.includes("/.well-known/")) return card;
    calls.push(request);
    const next = Array.isArray(replies) ? replies[Math.min(calls.length, replies.length) - 1] : replies;
    const reply = typeof next === "function" ? await next(request) : next;
    return reply instanceof Response || reply instanceof Error ? reply : { jsonrpc: "2.0", id: 1, result: reply };
  });
  return { fetch, requests, calls, methods: () => calls.map((call) => call.rpc) };
}

/** The fake agent's first tool. `run` also gives the call's events and their text as a reader would end up with it. */
export async function fakeTool(replies, { card, agent, ...options } = {}) {
  const fake = fakeAgent(replies, card);
  const [tool] = await agentTools({ card: CARD_URL, pollEvery: 1, ...agent }, {
    fetch: fake.fetch,
    env: {},
    ...options,
  });
  async function run(args = { task: "hi" }, ctx = {}) {
    const events = [];
    const result = await tool.execute(args, { onEvent: (event) => events.push(event), ...ctx });
    const texts = events.filter((event) => event.type === "text");
    return { ...result, events, text: texts.reduce((all, { text, replace }) => replace ? text : all + text, "") };
  }
  return { ...fake, tool, run };
}
