// No client of a bridge can fill its memory, or take another's place in it.
import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { createToolkit, defineTool } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { fakeClock } from "../clock.ts";
import { bridgeWith, callOf, LIST, post } from "./posts.ts";

Deno.test("a client that is not reading is kept only the latest progress, and then the result", async () => {
  const [said, read] = [Promise.withResolvers(), Promise.withResolvers()];
  const handler = await bridgeWith(async (_args, { onEvent }) => {
    for (let count = 1; count <= 20_000; count++) {
      await onEvent({ type: "status", state: "working", text: `n${count}` });
    }
    said.resolve();
    return await read.promise;
  });
  const response = await handler(post("ann", callOf({}, { progressToken: 1 })));
  await said.promise;
  let text = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (piece.includes("n20000")) read.resolve("The end");
  }
  assert(text.length < 500_000, `${text.length}`);
  assertStringIncludes(text.trim().split("\n").at(-1), "The end");
});

Deno.test("a caller who reads no replies is refused, and in the end loses them, while others are served", async () => {
  using clock = fakeClock();
  const answer = "x".repeat(400_000);
  const handler = await bridgeWith(() => answer, { limits: { bufferBytes: 2_000_000 } });
  const unread = [];
  for (let count = 0; count < 10; count++) {
    const finished = [];
    unread.push(await handler(post("bob", callOf()), { waitUntil: (work) => finished.push(work) }));
    await Promise.all(finished);
    await new Promise((resolve) => setTimeout(resolve));
  }
  assertEquals(unread.map(({ status }) => status), [200, 200, 200, ...Array(7).fill(429)]);
  assertStringIncludes(await unread[3].text(), "limits.bufferBytes");
  assertStringIncludes(await (await handler(post("ann", callOf()))).text(), answer);

  clock.advance(11_000);
  assertEquals((await handler(post("bob", callOf()))).status, 200);
  await assertRejects(() => unread[0].text(), Error, "limits.bufferBytes");
  assertStringIncludes(await unread[1].text(), answer);
});

Deno.test("sessions that another opens do not push out a conversation, even an old or an anonymous one", async () => {
  using clock = fakeClock();
  for (const [ann, bob, message] of [["ann", "bob", callOf()], [undefined, undefined, LIST]]) {
    const count = (_args, { conversation }) => `Call ${conversation.calls = (conversation.calls ?? 0) + 1}`;
    const handler = await bridgeWith(count, { limits: { conversations: 5 }, ...!ann && { auth: undefined } });
    const send = async (...args) => await (await handler(post(...args))).text();
    const session = { "mcp-session-id": crypto.randomUUID() };
    await send(ann, callOf(), session);
    clock.advance(2 * 3_600_000);
    for (let sent = 0; sent < 20; sent++) await send(bob, message, { "mcp-session-id": crypto.randomUUID() });
    assertStringIncludes(await send(ann, callOf(), session), "Call 2");
  }
});

Deno.test("a body that is refused half way is let go of, and the next request is served", async () => {
  const handler = await bridgeWith(() => "well", { limits: { requestBytes: 1000 } });
  for (const [piece, status] of [[" ", 413], ["[", 400]]) {
    let isCanceled = false;
    const body = new ReadableStream({
      pull: (controller) => controller.enqueue(new TextEncoder().encode(piece.repeat(50))),
      cancel: () => void (isCanceled = true),
    });
    assertEquals([(await handler(new Request(post("ann", LIST), { body }))).status, isCanceled], [status, true]);
  }
  assertStringIncludes(await (await handler(post("ann", callOf()))).text(), "well");
});

Deno.test("a name that an editor would drop is warned of once, also when its tool comes later", async () => {
  const [{ warn }, warnings] = [console, []];
  using _restore = { [Symbol.dispose]: () => console.warn = warn };
  console.warn = (message) => warnings.push(message);
  const named = (name) => defineTool({ name, description: "d", run: () => "" });
  const toolkit = await createToolkit({ extraTools: [named("a".repeat(51))] });
  const handler = createMcpHandler(toolkit);
  toolkit.register(named("b".repeat(52)));
  for (const _ of [1, 2]) await (await handler(post(undefined, LIST))).text();
  assertEquals(warnings.length, 1);
  assertStringIncludes(warnings[0], `longer than 51 characters: ${"b".repeat(52)}. Give its entry a short "prefix"`);
});
