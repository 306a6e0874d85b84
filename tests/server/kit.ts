// Talks to a handler in raw JSON, so that the server's tests do not depend on our own client being right.
import { createHandler, createToolkit } from "../../mod.ts";
import { splitEvents } from "../../src/http/sse.ts";

export const ORIGIN = "https://agent.test";

/** Resolves when `open` is called. */
export function gate<T = void>() {
  let open!: (value: T) => void;
  return Object.assign(new Promise<T>((resolve) => open = resolve), { open });
}

export const aborted = (signal) =>
  new Promise((resolve) =>
    signal.aborted ? resolve(signal.reason) : signal.addEventListener("abort", () => resolve(signal.reason))
  );

/** The first word of the text picks what it does. */
export const scripted = {
  name: "scripted",
  description: "Follows its first word",
  run(task) {
    if (task.history.length > 1 && task.text !== "ask") return `Booked ${task.text}`;
    const does = {
      __proto__: null,
      direct: () => task.reply("direct answer"),
      ask: () => task.ask("Which city?"),
      auth: () => task.ask("Sign in", { auth: true }),
      reject: () => task.reject("Not for me"),
      status: () => task.done("All done"),
      parts: () => task.message.parts,
      hang: () => aborted(task.signal).then(() => "too late"),
      async *chunks() {
        yield* ["Hel", "lo, ", "wörld"];
      },
    }[task.text.split(/\s/)[0]];
    return typeof does === "function" ? does() : `echo: ${task.text}`;
  },
};

export const message = (text, more = {}) => ({
  messageId: crypto.randomUUID(),
  role: "ROLE_USER",
  parts: [{ text }],
  ...more,
});

export const oldMessage = (text, more = {}) => (
  { messageId: crypto.randomUUID(), role: "user", parts: [{ kind: "text", text }], ...more }
);

export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");
export const saidBy = (task) => task.status.message?.parts[0].text;
export const answerOf = (task) =>
  task.artifacts?.flatMap((artifact) => artifact.parts.map((part) => part.text)).join("");

/** The JSON of each frame of a stream. */
export async function* frames(response) {
  const split = splitEvents(Infinity);
  for await (const chunk of response.body) {
    for (const event of split(chunk)) yield JSON.parse(event.data);
  }
}

export function caller(handler, baseHeaders = {}) {
  const request = (method, path, body?, headers = {}) => {
    const all = { "content-type": "application/json", "a2a-version": "1.0", ...baseHeaders, ...headers };
    return handler(
      new Request(ORIGIN + path, {
        method,
        headers: Object.entries(all).filter(([, value]) => value !== undefined),
        body: typeof body === "object" && !(body instanceof ReadableStream) ? JSON.stringify(body) : body,
      }),
    );
  };
  const post = (method, params, headers?) => request("POST", "/", { jsonrpc: "2.0", id: 7, method, params }, headers);
  const rpc = async (method, params?, headers?) => await (await post(method, params, headers)).json();
  const ok = async (method, params?, headers?) => {
    const { result, error } = await rpc(method, params, headers);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
  return {
    request,
    post,
    rpc,
    ok,
    old: (method, params?) => rpc(method, params, { "a2a-version": undefined }),
    codeOf: async (method, params?, headers?) => (await rpc(method, params, headers)).error?.code,
    send: async (text, more?) => (await ok("SendMessage", { message: message(text, more) })).task,
    start: async (text, more?) =>
      (await ok("SendMessage", { message: message(text, more), configuration: { returnImmediately: true } })).task,
    get: (id) => ok("GetTask", { id }),
    async events(method, params, headers?) {
      const response = await post(method, params, headers);
      return (async function* () {
        for await (const frame of frames(response)) yield frame.result ?? frame;
      })();
    },
    card: async (headers?, path = "") =>
      await (await request("GET", `${path}/.well-known/agent-card.json`, undefined, headers)).json(),
  };
}

/** An agent and a caller of it. Errors that the caller is not shown are in `errors`. */
export async function agentWith(skills = [scripted], options = {}, toolkitOptions = {}) {
  const errors = [];
  const toolkit = await createToolkit({ skills, ...toolkitOptions });
  const handler = createHandler(toolkit, {
    onError: (error) => errors.push(error),
    ...options,
    limits: { graceMs: 0, ...options.limits },
  });
  return {
    ...caller(handler),
    as: (name) => caller(handler, { authorization: name }),
    handler,
    toolkit,
    errors,
    [Symbol.asyncDispose]: handler.close,
  };
}

/** Whoever the `Authorization` header names. */
export const byName = (request) =>
  request.headers.has("authorization") ? { id: request.headers.get("authorization") } : undefined;

export const skill = (run, more = {}) => ({ name: "test", description: "A skill under test", run, ...more });

/** Resolves with the first truthy value that `check` gives, and fails if there is none in 15 s. */
export async function eventually(check) {
  const giveUpAt = performance.now() + 15_000;
  while (performance.now() < giveUpAt) {
    const value = await check();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  throw new Error(`Never came true: ${check}`);
}

/** The task, once it is in this state. */
export const reaches = (client, id, state) =>
  eventually(async () => {
    const task = await client.get(id);
    return stateOf(task) === state && task;
  });

/** Like `Deno.test`, but it fails after 30 s where a gate that never opens would hang. */
export function test(name, run) {
  Deno.test(name, () => {
    let timer;
    const late = new Promise((_, reject) => timer = setTimeout(reject, 30_000, new Error("Timed out")));
    return Promise.race([run(), late]).finally(() => clearTimeout(timer));
  });
}
