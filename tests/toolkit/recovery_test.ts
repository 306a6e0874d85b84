import { assertEquals, assertMatch } from "@std/assert";
import { createToolkit } from "@callcard/a2a";
import { fakeClock } from "../clock.ts";
import { card, hang, namesOf, peers } from "./peers.ts";

const mcpConfig = { agents: { a: { card: card("a") }, b: { card: card("b") } } };
const gone = () => new Response(null, { status: 404 });

Deno.test("a call of a failed entry's tool says why it is missing, and tries again after growing pauses", async () => {
  using clock = fakeClock({ frozen: true });
  let isDown = true;
  const { options, requests } = peers({ a: "A", b: "B" }, (host) => host === "b" && isDown && gone());
  const toolkit = await createToolkit({ mcpConfig, ...options });
  const tries = [];
  for (let second = 0; second < 8; second++) {
    requests.length = 0;
    const { output, metadata } = await toolkit.execute("B_echo", { task: "hi" });
    assertMatch(
      `${metadata.code} ${output}`,
      /^UNKNOWN_TOOL Unknown tool: B_echo[^]*agent "b": there is no agent card/,
    );
    if (requests.length > 0) tries.push(second);
    clock.advance(1000);
  }
  assertEquals(tries, [1, 3, 7]);
  isDown = false;
  clock.advance(8000);
  assertEquals((await toolkit.execute("B_echo", { task: "hi" })).output, "b: hi");
});

Deno.test("any use brings a failed entry back, and one that hangs holds up nothing for long", async () => {
  using clock = fakeClock({ skips: (ms) => ms === 1000 });
  let answer = gone;
  const { options } = peers({ a: "A", b: "B", c: "C" }, (host, request) => host !== "c" && answer(host, request));
  const agents = { ...mcpConfig.agents, c: { card: card("c") } };
  await using toolkit = await createToolkit({ mcpConfig: { agents }, ...options });
  const asked = Promise.withResolvers();
  answer = (host, request) => host === "a" ? hang(request) : asked.resolve();
  clock.advance(1000);
  assertEquals((await toolkit.execute("C_echo", { task: "hi" })).output, "c: hi");
  await asked.promise;
  assertEquals((await toolkit.execute("B_echo", { task: "hi" })).output, "b: hi");
  await toolkit.ready();
  assertEquals(namesOf(toolkit), ["B_echo", "C_echo"]);
});

Deno.test("a refresh that renames a tool is reported, and a call of the old name says what became of it", async () => {
  const names = { a: "A", b: "B" };
  const { options, heard } = peers(names);
  const toolkit = await createToolkit({ mcpConfig, ...options });
  names.b = "Bee";
  await toolkit.refresh();
  await toolkit.refresh();
  assertEquals(heard, ['Agent "b" no longer has "B_echo", and now has "Bee_echo"']);
  assertEquals((await toolkit.execute("B_echo", {})).output, 'Unknown tool: B_echo. Agent "b" no longer has it');
});
