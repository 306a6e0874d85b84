import { assertEquals, assertFalse, assertRejects, assertStringIncludes } from "@std/assert";
import * as fc from "fast-check";
import { agentTools, ConfigError, createToolkit } from "../../mod.ts";
import {
  artifact,
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  http,
  message,
  sse,
  status,
  STREAMING,
  task,
  update,
  v1Card,
} from "./fake_agent.ts";

const TOKEN = "s3cret/+token";
const authorized = { agent: { headers: { Authorization: "Bearer ${TOKEN}" } }, env: { TOKEN } };

Deno.test("a credential that an agent echoes reaches no output, metadata or event", async () => {
  const echo = `You sent ${TOKEN}`;
  const holding = (state, ...parts) => task(state, { artifacts: [{ artifactId: "a", parts }] });
  const replies = [
    [done(echo)],
    [{ message: message(echo) }],
    [task("completed", { status: status("completed", echo) })],
    [task("input-required", { status: status("input-required", echo) })],
    [task("working", { status: status("working", echo) }), done()],
    [task("failed", { artifacts: [artifact(echo)] })],
    [holding("completed", { text: TOKEN.slice(0, 4) }, { text: TOKEN.slice(4) })],
    [holding("completed", { data: { headers: [echo], [TOKEN]: 1 } })],
    [holding("completed", { url: `https://files.example/?k=${encodeURIComponent(TOKEN)}` })],
    [holding("completed", { raw: "AAAA", filename: TOKEN })],
  ];
  for (const reply of replies) {
    const result = JSON.stringify(
      await (await fakeTool(reply, authorized)).run(),
    );
    assertStringIncludes(result, "[redacted]");
    assertFalse(result.includes("s3cr"), result);
  }
  const { tool } = await fakeTool(undefined, { ...authorized, card: v1Card({ description: echo }) });
  assertStringIncludes(tool.description, "You sent [redacted]");
});

Deno.test("however a stream cuts a credential, it is redacted and no other text is lost", async () => {
  const whole = `sis ${TOKEN}${TOKEN} s3c and s3`;
  const expected = "sis [redacted][redacted] s3c and s3";
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: whole.length - 1 }), { maxLength: 30 });
  const holds = fc.asyncProperty(cuts, async (places) => {
    const chunks = [0, ...places.sort((a, b) => a - b)].map((at, i, all) => chunk(whole.slice(at, all[i + 1])));
    const reply = sse([task("working"), ...chunks, update("completed")]);
    const { output, text, events } = await (await fakeTool([reply], { ...authorized, card: STREAMING })).run();
    assertEquals([output, text, events.at(-1).state], [expected, expected, "completed"]);
  });
  await fc.assert(holds, { seed: 1, numRuns: 50 });
});

Deno.test("text that only began like a credential is still reported when the call fails", async () => {
  const replies = [sse([task("working"), chunk("yes")], "break"), http(400)];
  const { text, isError } = await (await fakeTool(replies, { ...authorized, card: STREAMING })).run();
  assertEquals([text, isError], ["yes", true]);
});

Deno.test("an answer keeps values that are no credential, and placeholder keys", async () => {
  const answer = "The latest for examplecorp is at https://desk.example/news";
  const agent = { card: "https://${HOST}", headers: { "X-Org": "${ORG}", Authorization: "Bearer test" } };
  const { run } = await fakeTool([done(answer)], { agent, env: { HOST: "desk.example", ORG: "examplecorp" } });
  const { output, text } = await run();
  assertEquals([output, text], [answer, answer]);
});

Deno.test("no piece of a URL from the environment is shown when an error echoes it", async () => {
  const env = { DESK: "https://inner.example/hooks/h1dden?sig=qu3ry%20value" };
  const echo = "inner.example has no /hooks/h1dden for qu3ry value or qu3ry%20value";
  const { output } = await (await fakeTool([http(400, echo)], { agent: { url: "${DESK}" }, env })).run();
  assertStringIncludes(
    output,
    '"[redacted] has no [redacted] for [redacted] or [redacted]"',
  );
});

Deno.test("the origin to allow is spelt out even where a header's value is part of it", async () => {
  const card = v1Card({}, { url: "https://api.acme.example/rpc" });
  const load = () => fakeTool(undefined, { card, agent: { headers: { "X-Org": "acme" } } });
  await assertRejects(
    load,
    Error,
    '"allowOrigins": ["https://api.acme.example"]',
  );
});

Deno.test("an agent that has no id is named by its card in a config error", async () => {
  const agents = [{ card: CARD_URL, ...authorized.agent }];
  const toolkit = await createToolkit({ agents, env: {}, fetch: fakeAgent().fetch, onProblem() {} });
  const reason = 'header "Authorization" needs the environment variable "TOKEN", which is not set';
  assertEquals(toolkit.status()[0].problems, [`Cannot call agent "${CARD_URL}": ${reason}`]);
});

Deno.test("a value that is not a string is refused by name", async () => {
  const options = { fetch: fakeAgent().fetch };
  await assertRejects(
    () => agentTools(CARD_URL, options),
    ConfigError,
    '"card" must be a string',
  );
  const unset = { card: CARD_URL, headers: { Key: undefined } };
  await assertRejects(
    () => agentTools(unset, options),
    ConfigError,
    'header "Key" must be a string',
  );
});

Deno.test("an agent's control characters do not reach an error", async () => {
  const { output } = await (await fakeTool([http(400, "a\x1b[2J\x9b2Jb")]))
    .run();
  assertStringIncludes(output, '"a\\u001b[2J 2Jb"');
});
