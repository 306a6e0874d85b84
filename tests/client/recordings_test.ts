// Replays traffic recorded from real servers, where the recordings are at hand.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { agentTools, connect } from "../../mod.ts";
import { RPC_CODES } from "../../src/protocol/errors.ts";
import { CARD_URL, recorder, rpcError, v03Card, v1Card } from "./fake_agent.ts";

const WIRE = new URL("../../../shared/wire/", import.meta.url);
const recordings = [];
for (const peer of ["js-1.3", "js-0.3", "toolnexus"]) {
  for (const { name } of await Array.fromAsync(Deno.readDir(new URL(peer, WIRE))).catch(() => [])) {
    const { exchanges } = JSON.parse(await Deno.readTextFile(new URL(`${peer}/${name}`, WIRE)));
    recordings.push({ peer, name: name.replace(".json", ""), exchanges });
  }
}
const options = { ignore: !recordings.length };

const responseOf = ({ status, body, headers }) =>
  new Response(body || null, { status, headers: { "content-type": headers["content-type"] } });

/** A JSON-RPC method, or a route without its ids. */
const operationOf = (method, path, body) =>
  /"method":"([^"]+)"/.exec(body)?.[1] ??
    method + path.replace(/^.*\/rest|\?.*/g, "").replace(/tasks\/[^/:]+/, "tasks/");

function cardFor({ peer, name }) {
  const capabilities = { streaming: name.includes("stream") };
  const binding = name.includes("rest-") ? "HTTP+JSON" : "JSONRPC";
  const url = name.includes("rest-") ? "/rest" : "/rpc";
  return peer === "js-1.3" && !name.startsWith("compat-")
    ? v1Card({ capabilities }, { url, protocolBinding: binding })
    : v03Card({ capabilities, url, preferredTransport: binding });
}

/** Gives each request the next recorded response to the same operation. */
function replay(recording) {
  const left = [...recording.exchanges];
  return recorder(({ method, url, body }) => {
    if (url === CARD_URL) return cardFor(recording);
    const operation = operationOf(method, url, body);
    const index = left.findIndex(({ request }) =>
      operationOf(request.method, request.path, request.body) === operation
    );
    if (index >= 0) return responseOf(left.splice(index, 1)[0].response);
    return rpcError(operation === "message/send" ? -32601 : -32001);
  });
}

const QUESTION = /^Which city\?\n.*replyTo: [\w-]{36}/;
const OUTPUTS = {
  "send-completed": /^echo: hello$/,
  "send-no-configuration": /^echo: \w+$/,
  "send-nonblocking-get": /^echo: slow$/,
  "send-blocking-ignored": /^echo: slow$/,
  "fallback-from-0.3": /^echo: hello$/,
  "send-chunks": /^Hello, wörld$/,
  "stream-chunks": /^Hello, wörld$/,
  "send-direct-message": /^direct reply$/,
  "stream-direct-message": /^direct reply$/,
  "send-status-only": /^answer in the status message$/,
  "input-required-follow-up": QUESTION,
  "stream-input-required": QUESTION,
  "data-file-parts":
    /^echo: parts$|^Here is the report\.\n{"total":3,.*}\n\[File: "note.txt".*\nhello file\n.*\n\[File: "report.pdf"/,
  "failed": /^!A2A task \S+ failed: The backend is down\.$/,
  "rejected": /^!A2A task \S+ rejected: \w/,
  "auth-required": /^!A2A task \S+ auth-required: \w/,
  "stream-auth-required": /^!A2A task \S+ auth-required: \w/,
  "executor-throws": /^!A2A task \S+ failed: .*blew up/,
  "stream-executor-throws": /^!A2A task \S+ failed: .*blew up/,
  "stream-error": /^!.*TASK_NOT_FOUND/,
  "client-rest-send": /^echo: hello$/,
};

Deno.test("each recorded turn gives the right result", options, async () => {
  let replayed = 0;
  for (const recording of recordings) {
    const expected = OUTPUTS[recording.name.replace(/^(rest|compat)-/, "")];
    if (!expected) continue;
    const [tool] = await agentTools({ card: CARD_URL, pollEvery: 1 }, replay(recording));
    const { output, isError } = await tool.execute({ task: "x" });
    assertMatch(`${isError ? "!" : ""}${output}`, expected, `${recording.peer}/${recording.name}: ${output}`);
    replayed++;
  }
  assert(replayed > 60, `Only ${replayed} were replayed`);
});

Deno.test("each recorded question takes its answer, though toolnexus opens a new task for it", options, async () => {
  const asked = recordings.filter(({ name }) => name.endsWith("input-required-follow-up"));
  assertEquals(asked.length, 4);
  for (const { exchanges, ...recording } of asked) {
    // toolnexus's recording reads the old task last, where we read it before answering. Its question is read twice,
    // the second time for the history.
    const ordered = recording.peer === "toolnexus" ? [0, 1, 1, 4, 2, 3].map((index) => exchanges[index]) : exchanges;
    const [tool] = await agentTools({ card: CARD_URL, pollEvery: 1 }, replay({ ...recording, exchanges: ordered }));
    const conversation = {};
    const { metadata: { taskId } } = await tool.execute({ task: "ask" }, { conversation });
    const { output, metadata } = await tool.execute({ task: "Oslo", replyTo: taskId }, { conversation });
    assertEquals(
      [output, metadata.taskId === taskId],
      recording.peer === "toolnexus" ? ["echo: Oslo", false] : ["Booked for Oslo", true],
    );
  }
});

Deno.test("each recorded subscription, cancel and list is read", options, async () => {
  const checks = {
    async subscribe(connection, id) {
      assertEquals((await Array.fromAsync(connection.subscribe(id))).at(-1).status.state, "completed");
    },
    cancel: async (connection, id) => assertEquals((await connection.cancel(id)).status.state, "canceled"),
    "list-tasks": async (connection) => assert((await connection.listTasks()).tasks[0].id),
    async "push-config"(connection) {
      assertEquals((await connection.getPushConfig("t", "cfg-1")).authentication.scheme, "Bearer");
      assertEquals((await connection.listPushConfigs("t")).configs[0].id, "cfg-1");
      assertEquals(await connection.deletePushConfig("t", "cfg-1"), undefined);
    },
    "extended-card": async (connection) => assertEquals((await connection.extendedCard()).name, "Demo Agent"),
  };
  for (const recording of recordings.filter(({ peer }) => peer !== "toolnexus")) {
    const check = checks[recording.name.replace(/^rest-/, "")];
    const exchanges = recording.exchanges.filter(({ response }) => response.status !== 401);
    const taskId = /"id":"([\w-]{36})"/.exec(exchanges.map(({ response }) => response.body).join())?.[1];
    await check?.(
      await connect({ card: CARD_URL }, replay({ ...recording, name: `${recording.name} stream`, exchanges })),
      taskId,
    );
  }
});

Deno.test("each recorded error keeps its meaning", options, async () => {
  let errors = 0;
  for (const recording of recordings) {
    for (const { response } of recording.exchanges) {
      const number = Number(/"code":(-32\d+)/.exec(response.body)?.[1]);
      const code = Object.keys(RPC_CODES).find((name) => RPC_CODES[name] === number) ??
        /"reason":"(\w+)"/.exec(response.body)?.[1];
      if (!code || response.status === 401) continue;
      const { fetch } = recorder(({ url }) => url === CARD_URL ? cardFor(recording) : responseOf(response));
      const error = await (await connect({ card: CARD_URL }, { fetch })).send("x").catch((error) => error);
      assertEquals([error.name, error.code], ["ProtocolError", code], `${recording.peer}/${recording.name}`);
      errors++;
    }
  }
  assert(errors > 40, `Only ${errors} were found`);
});
