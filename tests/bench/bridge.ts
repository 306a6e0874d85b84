// The MCP bridge under clients that stop reading, or open sessions without end.
import { bridgeWith, callOf, LIST, post } from "../mcp/posts.ts";
import { check, growth, ratioRow, timed } from "./measure.ts";

/** Bytes that wait for a client which reads nothing until the tool has reported `count` times. */
async function queuedBytes(count) {
  const said = Promise.withResolvers();
  const handler = await bridgeWith(async (_args, { onEvent }) => {
    for (let sent = 0; sent < count; sent++) await onEvent({ type: "text", text: "word " });
    said.resolve();
    return "done";
  });
  const response = await handler(post("ann", callOf({}, { progressToken: 1 })));
  await said.promise;
  return (await response.arrayBuffer()).byteLength;
}

/** How many of `count` calls are let in, when each is answered with 1 MB that nobody reads. */
async function unreadMegabytes(count) {
  const handler = await bridgeWith(() => "x".repeat(1e6), { limits: { bufferBytes: 32e6 } });
  let admitted = 0;
  for (let sent = 0; sent < count; sent++) {
    admitted += Number((await handler(post("bob", callOf()))).ok);
    await new Promise((resolve) => setTimeout(resolve));
  }
  return admitted;
}

/** The time for one user to open `count` sessions in a bridge that has room for a tenth of them. */
async function floodMs(count) {
  const counting = (_args, { conversation }) => `Call ${conversation.calls = (conversation.calls ?? 0) + 1}`;
  const handler = await bridgeWith(counting, { limits: { conversations: count / 10 } });
  const send = async (...args) => await (await handler(post(...args))).text();
  await send("ann", callOf());
  const ms = await timed(async () => {
    for (let sent = 0; sent < count; sent++) await send("bob", LIST, { "mcp-session-id": crypto.randomUUID() });
  });
  check("Another user's conversation", (await send("ann", callOf())).includes("Call 2"), true);
  return ms;
}

export async function bridge() {
  const row = async (work, measure, size, unit) =>
    ratioRow(work, [[await measure(size * 10)], [await measure(size)]], unit, { atMost: 12 });
  return [
    await row("Bridge: progress kept for a client that is not reading, 100,000 / 10,000", queuedBytes, 10_000, "bytes"),
    await row("Bridge: unread replies of 1 MB that are kept, 200 / 20 calls", unreadMegabytes, 20, "MB"),
    await growth("Bridge: sessions that one user opens", 200, floodMs, "ms"),
  ];
}

if (import.meta.main) console.table(await bridge());
