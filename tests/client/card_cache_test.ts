import { assertEquals, assertRejects } from "@std/assert";
import { connect, createHandler, createToolkit } from "../../mod.ts";
import { LruMap } from "../../src/lib/lru_map.ts";
import { fakeClock } from "../clock.ts";
import { CARD_URL, http, ORIGIN, recorder, redirect, v1Card } from "./fake_agent.ts";

const card = (headers, name = "Desk") => Response.json(v1Card({ name }), { headers });
const nameAt = async (fetch, agent, options) =>
  (await connect({ card: CARD_URL, ...agent }, { fetch, env: {}, ...options })).card.name;

Deno.test("a card is fresh for as long as its headers say, and at most an hour", async () => {
  using clock = fakeClock({ frozen: true });
  const cases = [
    [{ "cache-control": "public, max-age=60" }, 60],
    [{ "cache-control": "s-maxage=900, Max-Age=60", age: "45" }, 15],
    [{ "cache-control": "max-age=31536000" }, 3600],
    [{ "cache-control": "max-age=60, no-cache" }, 0],
    [{ "cache-control": "max-age=60, no-store" }, 0],
    [{ "cache-control": "max-age=60", vary: "*" }, 0],
    [{ "cache-control": "max-age=60", vary: "Cookie" }, 0],
    [{ "cache-control": "private, max-age=60" }, 0],
    [{}, 0],
  ];
  for (const [headers, seconds] of cases) {
    const { fetch, requests } = recorder(() => card(headers));
    const counts = [];
    for (const wait of [0, Math.max(seconds - 1, 0), 1]) {
      clock.advance(wait * 1000);
      await nameAt(fetch);
      counts.push(requests.length);
    }
    assertEquals(counts, seconds ? [1, 1, 2] : [1, 2, 3], JSON.stringify(headers));
  }
});

Deno.test("our own card is used for five minutes, then revalidated, and always on a refresh or on loopback", async () => {
  using clock = fakeClock();
  const skills = [{ name: "ask", description: "Answers", run: () => "ok" }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Desk" } });
  const statuses = [];
  async function fetch(url, init) {
    const response = await handler(new Request(url, init));
    statuses.push(response.status);
    return response;
  }
  for (const wait of [0, 299, 2, 298]) {
    clock.advance(wait * 1000);
    assertEquals(await nameAt(fetch), "Desk");
  }
  assertEquals(statuses.splice(0), [200, 304]);
  await using toolkit = await createToolkit({ agents: [CARD_URL], fetch });
  await toolkit.refresh();
  assertEquals([statuses.splice(0), toolkit.tools().length], [[304], 1]);
  for (const _ of [1, 2]) await nameAt(fetch, { card: "http://localhost:8000" });
  assertEquals(statuses, [200, 304]);
  await handler.close();
});

Deno.test("a card never passes to other credentials, or to another fetch", async () => {
  const answer = ({ headers }) => card({ "cache-control": "max-age=60", etag: '"1"' }, headers["x-key"] ?? "nobody");
  const { fetch, requests } = recorder(answer);
  const headers = { "X-Key": "${KEY}" };
  let user;
  const credentials = () => ({ "X-Key": user });
  for (const _ of [1, 2]) {
    for (user of ["ann", "bob"]) assertEquals(await nameAt(fetch, { headers }, { env: { KEY: user } }), user);
    for (user of ["cy", "dee"]) assertEquals(await nameAt(fetch, {}, { credentials }), user);
    assertEquals(await nameAt(fetch), "nobody");
  }
  assertEquals(requests.map(({ headers }) => headers["if-none-match"]), Array(5).fill(undefined));
  assertEquals(await nameAt(recorder(() => card({}, "Other")).fetch), "Other");
});

Deno.test("the way to a card is kept with it, and a search that failed is not", async () => {
  const lasting = { "cache-control": "max-age=60" };
  let isUp = false;
  const { fetch, requests } = recorder(({ url }) => {
    if (url.endsWith("agent.json")) return redirect(301, "/moved");
    if (!url.endsWith("/moved")) return http(404);
    return isUp ? card(lasting) : http(200, "<p>Soon", lasting);
  });
  await assertRejects(() => nameAt(fetch, { card: ORIGIN }), Error, "HTML");
  isUp = true;
  for (const _ of [1, 2]) assertEquals(await nameAt(fetch, { card: ORIGIN }), "Desk");
  assertEquals(requests.length, 6);
});

Deno.test("a card still loads in a page that may read its ETag and may not send it back", async () => {
  const { fetch } = recorder(({ headers }) =>
    headers["if-none-match"] ? new TypeError("Failed to fetch") : card({ etag: '"1"' })
  );
  for (const _ of [1, 2, 3]) assertEquals(await nameAt(fetch), "Desk");
});

Deno.test("a cached card is held to each caller's own limits and checks", async () => {
  const { fetch, requests } = recorder(() => card({ "cache-control": "max-age=60" }));
  await nameAt(fetch, {}, { verifyCard: (json) => void (json.name = "Changed") });
  await assertRejects(() => nameAt(fetch, {}, { limits: { cardBytes: 9 } }), Error, "cardBytes");
  await assertRejects(() => nameAt(fetch, {}, { verifyCard: () => Promise.reject(new Error("no")) }), Error, "refused");
  assertEquals([await nameAt(fetch), requests.length], ["Desk", 1]);
});

Deno.test("a map that is bounded by size forgets what was used longest ago", () => {
  const map = new LruMap(5, (text) => text.length);
  for (const [key, text] of [["a", "x"], ["a", "xx"], ["b", "xx"], ["c", "x"]]) map.set(key, text);
  map.get("a");
  map.set("d", "xx");
  assertEquals([..."abcd"].map((key) => map.get(key)), ["xx", undefined, "x", "xx"]);
});
