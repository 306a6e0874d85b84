import { assert, assertEquals, assertRejects, assertStrictEquals, assertStringIncludes } from "@std/assert";
import { CallcardError, ConfigError, createClient, createHandler, createToolkit, defineTool } from "@callcard/a2a";
import { bearerAuth } from "../../src/auth/mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { fakeModel } from "../model/fake_model.ts";
import { httpClient, REVISIONS, textOf } from "../mcp/clients.ts";
import { listening } from "../mcp/official_server.ts";
import { card, namesOf, peers } from "./peers.ts";

const ann = { id: "ann" };
const auth = bearerAuth({ ann: "token-of-ann" });
const who = defineTool({ name: "who", description: "d", run: ({ n }, { caller }) => `${caller?.id} ${n}` });
const toolkitWith = (...middleware) => createToolkit({ extraTools: [who], middleware });
const pass = (call, next) => next(call);

/** Middleware that records each call as `<label><tool> <caller>: <output>` when it ends. */
function recorder(calls, label = "") {
  return async (call, next) => {
    const result = await next(call);
    calls.push(`${label}${call.tool.name} ${call.ctx.caller?.id}: ${result.output}`);
    return result;
  };
}

const modelThatCallsWho = () =>
  createClient(fakeModel([{ calls: [{ name: "who", args: { n: 1 } }] }, "Done"]).options());

const ROUTES = {
  "execute": (toolkit) => toolkit.execute("who", { n: 1 }, { caller: ann }),
  "get": (toolkit) => toolkit.get("who").execute({ n: 1 }, { caller: ann }),
  "tools": (toolkit) => toolkit.tools().at(-1).execute({ n: 1 }, { caller: ann }),
  "a spread copy of a tool": (toolkit) => ({ ...toolkit.get("who") }).execute({ n: 1 }, { caller: ann }),
  "toAiSdk": (toolkit) => toolkit.toAiSdk({ caller: ann }).who.execute({ n: 1 }),
  "client.run": (toolkit) => modelThatCallsWho().run("Go", { toolkit, caller: ann }),
  "client.stream": (toolkit) => Array.fromAsync(modelThatCallsWho().stream("Go", { toolkit, caller: ann })),
  async "a served model skill"(toolkit) {
    const handler = createHandler(toolkit, { a2a: { name: "Desk" }, auth, client: modelThatCallsWho() });
    const desk = await createToolkit({
      agents: [{ card: card("desk"), headers: { authorization: "Bearer token-of-ann" } }],
      fetch: (url, init) => handler(new Request(url, init)),
    });
    assertEquals((await desk.execute("Desk_help", { task: "Go" })).output, "Done");
    await handler.close();
  },
};
for (const [revision, mode] of Object.entries(REVISIONS)) {
  ROUTES[`the MCP bridge (${revision})`] = async (toolkit) => {
    await using stack = new AsyncDisposableStack();
    const handler = createMcpHandler(toolkit, { auth });
    const { url } = stack.use(listening(handler));
    stack.defer(handler.close);
    const client = stack.use(await httpClient(url, { mode, token: "token-of-ann" }));
    assertEquals(textOf(await client.callTool({ name: "who", arguments: { n: 1 } })), "ann 1");
  };
}

for (const [route, call] of Object.entries(ROUTES)) {
  Deno.test(`a call through ${route} passes the middleware once, with its caller`, async () => {
    const calls = [];
    const skills = [{ name: "help", description: "Helps", content: "Help the caller." }];
    await call(await createToolkit({ skills, extraTools: [who], middleware: [recorder(calls)] }));
    assertEquals(calls, ["who ann: ann 1"]);
  });
}

Deno.test("the first middleware is outermost, and a toolkit's tool keeps its middleware in another", async () => {
  const calls = [];
  const inner = await toolkitWith(recorder(calls, "2 "), recorder(calls, "3 "));
  const outer = await createToolkit({ extraTools: inner.tools(), middleware: [recorder(calls, "1 ")] });
  await outer.execute("who", { n: 1 }, { caller: ann });
  assertEquals(calls, ["3 who ann: ann 1", "2 who ann: ann 1", "1 who ann: ann 1"]);
});

Deno.test("middleware changes the arguments and context for the tool, but not the caller's objects", async () => {
  const replace = (call, next) => next({ ...call, args: { n: call.args.n + 1 } });
  const assign = (call, next) => {
    call.args.n *= 10;
    call.ctx.caller = ann;
    return next(call);
  };
  const toolkit = await toolkitWith(assign, replace);
  const [args, ctx] = [{ n: 1 }, {}];
  assertEquals((await toolkit.get("who").execute(args, ctx)).output, "ann 11");
  assertEquals([args, ctx], [{ n: 1 }, {}]);
  assertEquals((await toolkit.execute("who", { n: 2 })).output, "ann 21");
});

Deno.test("middleware sees the arguments that Gemini encoded as the tool will", async () => {
  const toolkit = await toolkitWith(({ args }) => ({ output: JSON.stringify(args), isError: false }));
  assertEquals((await toolkit.execute("who", { json_encoded: '{"n":1}' })).output, '{"n":1}');
});

Deno.test("middleware may answer without the tool, or run the rest twice", async () => {
  const calls = [];
  const refused = { output: "No", isError: true };
  assertEquals(await (await toolkitWith(() => refused, recorder(calls))).execute("who", {}), refused);
  assertEquals(calls, []);

  const twice = async (call, next) => {
    await next(call);
    return next({ ...call, args: { n: 2 } });
  };
  assertEquals(
    (await (await toolkitWith(twice, recorder(calls))).execute("who", { n: 1 }, { caller: ann })).output,
    "ann 2",
  );
  assertEquals(calls, ["who ann: ann 1", "who ann: ann 2"]);
});

Deno.test("middleware may redirect a call to another tool of the toolkit, and is not run again", async () => {
  const calls = [];
  const toolkit = await toolkitWith(recorder(calls), (call, next) => next({ ...call, tool: toolkit.get("other") }));
  toolkit.register(defineTool({ name: "other", description: "d", run: () => "other's answer" }));
  await toolkit.execute("who", {}, { caller: ann });
  assertEquals(calls, ["who ann: other's answer"]);
});

Deno.test("a throw, or a missing result, is an error result for earlier middleware and for the caller", async () => {
  const calls = [];
  const denied = await toolkitWith(recorder(calls), () => {
    throw new CallcardError("DENIED", "Not you");
  });
  assertEquals(await denied.get("who").execute({}), { output: "Not you", isError: true, metadata: { code: "DENIED" } });

  const broken = { ...who, execute: () => Promise.reject(new Error("boom")) };
  await (await createToolkit({ extraTools: [broken], middleware: [recorder(calls)] })).execute("who", {});
  assertEquals(calls, ["who undefined: Not you", "who undefined: boom"]);

  const forgetful = await toolkitWith(pass, (call, next) => void next(call));
  const { output, isError } = await forgetful.execute("who", {});
  assert(isError);
  assertStringIncludes(output, "middleware[1] gave no result");
});

Deno.test("a user's own tool keeps its members and its this", async () => {
  class Counter {
    name = "count";
    description = "d";
    inputSchema = { type: "object" };
    source = "custom";
    calls = 0;
    #total = 0;
    get total() {
      return this.#total;
    }
    execute({ n }) {
      this.calls++;
      this.#total += n;
      return Promise.resolve({ output: String(this.#total), isError: false });
    }
  }
  const counter = new Counter();
  const frozen = Object.freeze({ ...who, cost: 3 });
  const seen = [];
  const spy = (call, next) => {
    seen.push(call.tool);
    return next(call);
  };
  const toolkit = await createToolkit({ extraTools: [counter, frozen], middleware: [spy] });
  const wrapped = toolkit.get("count");
  assertEquals((await wrapped.execute({ n: 5 })).output, "5");
  assertEquals([counter.calls, counter.total], [1, 5]);
  assertStrictEquals(seen[0], counter);
  assertEquals({ ...toolkit.get("who"), execute: null }, { ...frozen, execute: null });

  await toolkit.refresh();
  assertStrictEquals(toolkit.get("count"), wrapped);
  assertEquals([
    (await (await createToolkit({ extraTools: [counter] })).get("count").execute({ n: 1 })).output,
    counter.calls,
  ], ["6", 2]);
});

Deno.test("tools that are added, renamed or refreshed pass the middleware once, under their final names", async () => {
  const calls = [];
  const { options } = peers({ a: "Desk", b: "Desk" });
  const toolkit = await createToolkit({ ...options, agents: [card("a")], middleware: [recorder(calls)] });
  const early = toolkit.get("Desk_echo");
  await toolkit.addAgent(card("b"));
  await toolkit.refresh();
  await toolkit.refresh();
  for (const tool of [early, ...toolkit.tools()]) await tool.execute({ task: "hi" }, { caller: ann });
  const [a, b] = namesOf(toolkit);
  assertEquals(calls, ["Desk_echo ann: a: hi", `${a} ann: a: hi`, `${b} ann: b: hi`]);
});

Deno.test("middleware that is not a list of functions is refused", async () => {
  for (const middleware of [pass, [pass, undefined]]) {
    await assertRejects(() => createToolkit({ middleware }), ConfigError, '"middleware" must be a list of functions');
  }
});
