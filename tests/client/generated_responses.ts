// Gives the client generated responses. It is a program, so that a test can run it under a cap on memory.
import * as fc from "fast-check";
import { CallcardError, connect } from "../../mod.ts";
import { deterministically } from "../simulation/determinism.ts";
import { CARD_URL, fakeTool, http, sse, STREAMING, v1Card } from "./fake_agent.ts";

const limits = { responseBytes: 2 ** 22 };
/** JSON that is small as text and large, deep or awkward as a value. It is put in as text, since it cannot be built here. */
const HOSTILE = {
  $objects: `[${"{},".repeat(1_300_000)}{}]`,
  $tables: `[${'{"0":0},'.repeat(50_000)}0]`,
  $deep: "[".repeat(50_000) + "]".repeat(50_000),
  $nested: '{"a":'.repeat(450) + "0" + "}".repeat(450),
  $long: JSON.stringify("x".repeat(500_000)),
  $proto: '{"__proto__":{"polluted":true},"toString":1,"constructor":null}',
};
const written = (value) => JSON.stringify(value).replace(/"(\$[a-z]+)"/g, (all, name) => HOSTILE[name] ?? all);

const junk = fc.oneof(
  { arbitrary: fc.jsonValue({ maxDepth: 2 }), weight: 6 },
  fc.constantFrom(...Object.keys(HOSTILE)),
);
const usually = (arbitrary) => fc.oneof({ arbitrary, weight: 25 }, junk);
const shape = (required, optional = {}) =>
  usually(fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) }));
const oneOf = (...values) => usually(fc.constantFrom(...values));
const listOf = (item) => usually(fc.array(item, { maxLength: 3 }));

const metadata = fc.oneof(junk, shape({}, { adk_thought: oneOf(true), adk_partial: oneOf(true), error: junk }));
const parts = listOf(fc.oneof(
  shape({ text: oneOf("", " word", "{", "}", "字", "$long") }, { metadata, filename: oneOf("a.txt") }),
  shape({ data: junk }, { metadata }),
  shape({ raw: oneOf("aGk=", "%") }, { mediaType: oneOf("text/plain", "image/png") }),
));
const taskId = oneOf("t1", "t1", "t1", "t2");
const message = shape({ messageId: oneOf("m1", "m2"), role: oneOf("agent", "user"), parts }, { metadata, taskId });
const state = oneOf("working", "working", "completed", "failed", "input-required", "auth-required");
const status = shape({ state }, { message });
const artifact = shape({ artifactId: oneOf("a", "b"), parts }, { metadata, name: oneOf("n") });
const task = shape({ id: taskId, status }, { artifacts: listOf(artifact), history: listOf(message), metadata });
const event = fc.oneof(task, message, shape({ taskId, status }), shape({ taskId, artifact, append: fc.boolean() }));
const error = shape({ code: oneOf(-32001, -32601, -32603), message: oneOf("No") }, { data: junk });
const body = fc.oneof({ arbitrary: shape({ result: event }), weight: 10 }, shape({ error }));
const response = fc.oneof(
  fc.record({ status: fc.constantFrom(200, 200, 200, 400, 503), body }),
  fc.record({
    frames: fc.array(body, { maxLength: 6 }),
    repeats: fc.constantFrom(1, 1, 1, 40),
    ending: fc.constantFrom("close", "break", "open"),
  }),
);

function respond({ status, body, frames, repeats, ending }) {
  if (!frames) return http(status, written(body));
  function* all() {
    for (let n = 0; n < repeats; n++) for (const frame of frames) yield `data: ${written(frame)}\n\n`;
  }
  return sse(all(), ending);
}

/** `CALL_FAILED` is what becomes of an error that nothing foresaw. */
function checkCode(code, text) {
  if (!code || code === "CALL_FAILED") throw new Error(`No code of its own: ${text}`);
}

async function callWith(responses, card) {
  const replies = [...responses.map((one) => () => respond(one)), { id: "t1", status: { state: "completed" } }];
  const { run, fetch, calls } = await fakeTool(replies, { card, limits, agent: { timeout: 30_000 } });
  const { isError, output, metadata } = await run({ task: "hi" }, { conversation: {} });
  const isTasksOwn = /^(failed|canceled|rejected|auth-required)$/.test(metadata.state) && !metadata.code;
  if (isError && !isTasksOwn) checkCode(metadata.code, output);
  calls.length = 0;
  try {
    for await (const _ of (await connect({ card: CARD_URL, timeout: 30_000 }, { fetch, limits })).stream("hi"));
  } catch (error) {
    checkCode(error instanceof CallcardError && error.code, error.stack);
  }
  if ("polluted" in {}) throw new Error("The prototype was changed");
}

const [seed = 1, numRuns = 150] = Deno.args.map(Number);
const property = fc.asyncProperty(fc.array(response, { maxLength: 3 }), fc.constantFrom(STREAMING, v1Card()), callWith);
await deterministically(seed, Infinity, () => fc.assert(property, { seed, numRuns, endOnFailure: true }));
console.log("All were handled");
