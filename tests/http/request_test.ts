import { assert, assertEquals, assertRejects } from "@std/assert";
import { Redactor } from "../../src/http/redactor.ts";
import { request, toResponse } from "../../src/http/request.ts";

const URL = "https://peer.test/path?key=hunter22";
const fail = (failure) => Object.assign(new Error(failure.why), failure);
const answering = (response) => () => Promise.resolve(response);
const kindOf = async (work) => (await assertRejects(work)).kind;

Deno.test("a failure says whether to retry and whether the request may have arrived, and shows no address", async () => {
  const redactor = new Redactor();
  redactor.hide("hunter22");
  const cases = [
    ["tcp connect error: Connection refused", "unreachable", true, false],
    ["dns error: failed to lookup address", "unreachable", true, false],
    ["invalid peer certificate: UnknownIssuer", "unreachable", true, false],
    ["Requires net access, run again with the --allow-net flag", "denied", false, false],
    ["connection closed before message completed, hunter22", "broken", true, true],
  ];
  for (const [words, kind, retryable, sent] of cases) {
    const fetch = () => Promise.reject(new TypeError(`error sending request for ${URL} (10.1.2.3:443): ${words}`));
    const error = await assertRejects(() => request(URL, { fetch, fail, redactor }));
    assertEquals([error.kind, error.details], [kind, { retryable, sent }]);
    assert(!/peer\.test|10\.1|hunter22/.test(error.why), error.why);
  }
});

Deno.test("a server that stays silent has its request aborted", async () => {
  let given;
  const fetch = (_, { signal }) => new Promise(() => given = signal);
  assertEquals(await kindOf(() => request(URL, { fetch, fail, idleMs: 1 })), "silent");
  assert(given.aborted);
});

Deno.test("a body is bounded as a whole, and a stream event by event", async () => {
  const stream = (...events) =>
    new Response(ReadableStream.from(events.map((data) => new TextEncoder().encode(`data: ${data}\n\n`))), {
      headers: { "content-type": "text/event-stream" },
    });
  const get = (response) => request(URL, { fetch: answering(response), fail, maxBytes: 20 });
  const small = ["one", "two", "three"];
  const large = "x".repeat(21);
  assertEquals((await Array.fromAsync((await get(stream(...small))).events())).flat().map(({ data }) => data), small);
  assertEquals((await toResponse(await get(stream(...small))).text()).length, 35);
  assertEquals(await kindOf(async () => (await get(stream(...small))).text()), "too-large");
  assertEquals(await kindOf(async () => Array.fromAsync((await get(stream(...small))).events(30))), "too-large");
  assertEquals(await kindOf(async () => Array.fromAsync((await get(stream(large))).events())), "too-large");
  assertEquals(await kindOf(async () => toResponse(await get(stream(large))).text()), "too-large");
});

Deno.test("a redirect is not followed, and is shown without its password or query", async () => {
  const headers = { location: "https://ann:pw@login.test/in;session=1?token=2" };
  const fetch = (_, { redirect }) =>
    Promise.resolve(new Response(null, { status: redirect === "manual" ? 302 : 200, headers }));
  assertEquals((await request(URL, { fetch, fail })).redirect, '"https://login.test/in"');
});

Deno.test("text is the same wherever its bytes are cut, and only its first byte order mark is dropped", async () => {
  const bytes = new TextEncoder().encode("\ufeffa\ufeffé😀b");
  for (let at = 0; at <= bytes.length; at++) {
    const fetch = () => Promise.resolve(new Response(ReadableStream.from([bytes.slice(0, at), bytes.slice(at)])));
    assertEquals(await (await request("https://a.example", { fetch, fail: Error })).text(), "a\ufeffé😀b");
  }
});
