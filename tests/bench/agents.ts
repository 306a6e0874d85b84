// The agents under test, each in a process of its own: `agents.ts KIND [STORE]` prints its URL and serves until killed.
// Besides what script.ts says, "hold" waits, "release" lets all that wait finish, and "memory" reports the memory in use.
import { endOfTurn } from "../../src/platform/end_of_turn.ts";
import { echo, TOKEN } from "./script.ts";

const listen = (handler) =>
  `http://127.0.0.1:${Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler).addr.port}`;

/** Handles the requests of one turn of the event loop together, as Callcard's handler does. */
const listenBatched = (handler) => listen((request) => endOfTurn().then(() => handler(request)));

/** The least that the protocol asks: read the headers that decide a request, and give a completed task with its history. */
function floor(listenWith = listen) {
  return listenWith(async (request) => {
    const { headers } = request;
    const isJson = headers.get("content-type") === "application/json";
    const isBounded = !headers.get("transfer-encoding") && Number(headers.get("content-length")) < 10_000_000;
    const isLocal = request.url.startsWith("http://127.0.0.1:") && headers.get("origin") === null;
    if (!isJson || !isBounded || !isLocal || headers.get("a2a-version") !== "1.0") return Response.error();
    const { id, params: { message } } = await request.json();
    const [taskId, contextId] = [crypto.randomUUID(), crypto.randomUUID()];
    const task = {
      id: taskId,
      contextId,
      status: { state: "TASK_STATE_COMPLETED", timestamp: new Date().toISOString() },
      artifacts: [{ artifactId: crypto.randomUUID(), parts: [{ text: `echo: ${message.parts[0].text}` }] }],
      history: [{ ...message, taskId, contextId }],
    };
    return Response.json({ jsonrpc: "2.0", id, result: { task } });
  });
}

function memoryInUse() {
  globalThis.gc();
  return JSON.stringify(Deno.memoryUsage());
}

/** The least that holds streams open. */
function streamFloor() {
  const held = [];
  const bytesOf = (text) => new TextEncoder().encode(`data: ${text}\n\n`);
  return listen(async (request) => {
    const [{ text }] = (await request.json()).params.message.parts;
    function start(stream) {
      stream.enqueue(bytesOf("working"));
      held.push(stream);
    }
    if (text === "hold") return new Response(new ReadableStream({ start }));
    for (const stream of text === "release" ? held : []) {
      stream.enqueue(bytesOf("echo: hold COMPLETED"));
      stream.close();
    }
    const parts = [{ text: text === "memory" ? memoryInUse() : `echo: ${text}` }];
    return Response.json({ result: { task: { status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts }] } } });
  });
}

async function sdk() {
  const { sdkAgent } = await import("./sdk_agent.ts");
  const server = await import("a2a-sdk-1/server");
  const url = listen(async (request) => {
    if (request.method === "GET") return Response.json(card);
    const context = new server.ServerCallContext({ requestedVersion: request.headers.get("a2a-version") });
    const answer = await transport.handle(await request.json(), context);
    if (!answer[Symbol.asyncIterator]) return Response.json(answer);
    const frames = new TransformStream({
      transform: (event, out) => out.enqueue(`data: ${JSON.stringify(event)}\n\n`),
    });
    const body = ReadableStream.from(answer).pipeThrough(frames).pipeThrough(new TextEncoderStream());
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  });
  const { card, requestHandler } = sdkAgent(url);
  const transport = new server.JsonRpcTransportHandler(requestHandler);
  return url;
}

async function callcard(options = {}, telemetry = undefined, onRun = () => {}) {
  const { createToolkit, serve } = await import("../../mod.ts");
  const released = Promise.withResolvers();
  function run({ text }) {
    onRun();
    if (text === "hold") return released.promise.then(() => "echo: hold");
    if (text === "release") released.resolve();
    if (text === "memory") return memoryInUse();
    return echo(text);
  }
  const toolkit = await createToolkit({ skills: [{ name: "echo", description: "Echoes", run }], telemetry });
  return (await serve(toolkit, "127.0.0.1:0", { a2a: { name: "Bench" }, ...options })).url;
}

async function bareHandler() {
  const { createHandler, createToolkit } = await import("../../mod.ts");
  const skills = [{ name: "echo", description: "Echoes", run: ({ text }) => echo(text) }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Bench" } });
  // As Hono mounts it, with no second argument.
  return listen((request) => handler(request));
}

/** Peers whose cards each take 100 ms. */
function slowCards() {
  return listen(async (request) => {
    await new Promise((resolve) => setTimeout(resolve, 100));
    return Response.json({ name: new URL(request.url).pathname, url: "/", skills: [{ id: "echo" }] });
  });
}

const auth = async () => (await import("../../src/auth/mod.ts")).bearerAuth({ bench: TOKEN });

/** The real OpenTelemetry SDK records every span, and nothing exports them. */
async function recordedTelemetry() {
  const { trace } = await import("@opentelemetry/api");
  const { BasicTracerProvider } = await import("@opentelemetry/sdk-trace-base");
  trace.setGlobalTracerProvider(new BasicTracerProvider());
  return (await import("../../src/otel/mod.ts")).otel();
}

/** The least that tracing a request costs: the OpenTelemetry SDK's own time for two spans with as many attributes. */
async function twoSpans() {
  await recordedTelemetry();
  const { context, trace } = await import("@opentelemetry/api");
  const tracer = trace.getTracer("floor");
  const attributes = Object.fromEntries(Array.from({ length: 7 }, (_, n) => [`key${n}`, "value"]));
  return () => {
    const request = tracer.startSpan("request", { attributes });
    tracer.startSpan("turn", { attributes }, trace.setSpan(context.active(), request)).end();
    request.end();
  };
}

const kinds = {
  floor: () => floor(),
  batchedFloor: () => floor(listenBatched),
  streamFloor,
  sdk,
  slowCards,
  bareHandler,
  memory: () => callcard(),
  roomy: () => callcard({ limits: { runningTasks: 10_000 } }),
  guarded: async () => callcard({ auth: await auth() }),
  traced: async () => callcard({ auth: await auth() }, await recordedTelemetry()),
  twoSpans: async () => callcard({ auth: await auth() }, undefined, await twoSpans()),
  forPages: (origin) => callcard({ cors: [origin] }),
  sqlite: async (path) =>
    callcard({ auth: await auth(), store: (await import("../../src/adapters/sqlite.ts")).sqliteStore(path) }),
  postgres: async (url) => callcard({ store: (await import("../../src/adapters/postgres.ts")).postgresStore(url) }),
};

console.log(await kinds[Deno.args[0]](Deno.args[1]));
