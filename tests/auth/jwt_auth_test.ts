import { assertEquals, assertFalse, assertRejects, assertThrows } from "@std/assert";
import { SignJWT, UnsecuredJWT } from "jose";
import { AuthError, jwtAuth } from "../../src/auth/mod.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { fakeClock } from "../clock.ts";
import { keyPair, withAuthorization } from "./keys.ts";

const [one, two] = [await keyPair("one"), await keyPair("two")];
const now = Math.floor(Date.now() / 1000);
const CLAIMS = { iss: "https://issuer.test/", aud: "agent", sub: "ann", exp: now + 3600, scope: "read" };
const RULES = { jwks: { keys: [one.publicJwk] }, issuer: CLAIMS.iss, audience: "agent" };
const URL_RULES = { ...RULES, jwks: "https://issuer.test/jwks?code=s3cret" };

async function request(claims = {}, header = {}, key = one.privateKey) {
  const jwt = new SignJWT({ ...CLAIMS, ...claims }).setProtectedHeader({ alg: "ES256", kid: "one", ...header });
  return withAuthorization(`Bearer ${await jwt.sign(key)}`);
}

Deno.test("A good token gives its subject and claims", async () => {
  const auth = jwtAuth({ ...RULES, audience: ["other", "agent"] });
  assertEquals(await auth(await request()), { id: "ann", claims: CLAIMS });
  assertEquals(auth.scheme, { scheme: "Bearer", bearerFormat: "JWT" });
});

Deno.test("A bad token is refused without an error, and no key that it offers is used", async () => {
  const secret = new TextEncoder().encode(JSON.stringify(one.publicJwk));
  const bad = {
    issuer: request({ iss: "https://other.test/" }),
    audience: request({ aud: "other" }),
    expired: request({ exp: now - 120 }),
    endless: request({ exp: undefined }),
    early: request({ nbf: now + 3600 }),
    nameless: request({ sub: undefined }),
    blank: request({ sub: "" }),
    forged: request({}, {}, two.privateKey),
    "own key": request({}, { kid: "two", jwk: two.publicJwk, jku: "https://other.test/jwks" }, two.privateKey),
    symmetric: request({}, { alg: "HS256" }, secret),
    unsigned: withAuthorization(`Bearer ${new UnsecuredJWT(CLAIMS).encode()}`),
    garbage: withAuthorization("Bearer a.b.c"),
    absent: new Request("http://localhost/"),
  };
  const fetched = new Set();
  const fetch = (url) => (fetched.add(url), Promise.resolve(Response.json(RULES.jwks)));
  for (const auth of [jwtAuth(RULES), jwtAuth({ ...URL_RULES, fetch })]) {
    for (const [name, made] of Object.entries(bad)) assertEquals(await auth(await made), undefined, name);
  }
  assertEquals([...fetched], [URL_RULES.jwks]);
});

Deno.test("A token with no kid is tried against each key", async () => {
  const auth = jwtAuth({ ...RULES, jwks: [one.publicJwk, two.publicJwk] });
  assertEquals((await auth(await request({}, { kid: undefined }, two.privateKey))).id, "ann");
  assertEquals(await auth(await request({}, { kid: undefined }, (await keyPair()).privateKey)), undefined);
});

Deno.test("The key set is fetched on first use and kept, and again later for a key that it lacks", async () => {
  const keys = [one.publicJwk];
  let fetches = 0;
  const auth = jwtAuth({ ...URL_RULES, fetch: () => (fetches++, Promise.resolve(Response.json({ keys }))) });
  assertEquals(fetches, 0);
  const rotated = await request({}, { kid: "two" }, two.privateKey);
  assertEquals([(await auth(await request())).id, await auth(rotated), await auth(rotated), fetches], [
    "ann",
    undefined,
    undefined,
    1,
  ]);

  keys.push(two.publicJwk);
  using clock = fakeClock();
  clock.advance(31_000);
  assertEquals([(await auth(rotated)).id, fetches], ["ann", 2]);
});

Deno.test("An outage of the key set is an error and not a refusal, and it ends with the outage", async () => {
  const outages = [
    (url) => Promise.reject(new TypeError(`error sending request for url (${url})`)),
    () => Promise.resolve(new Response("Down", { status: 503 })),
    () => Promise.resolve(new Response("<html>")),
    () => Promise.resolve(Response.json({ issuer: "not a key set" })),
  ];
  for (let answer of outages) {
    const auth = jwtAuth({ ...URL_RULES, fetch: (url) => answer(url) });
    const good = await request();
    const error = await assertRejects(() => auth(good), AuthError, '"https://issuer.test/jwks"');
    assertEquals(error.code, "JWKS_UNAVAILABLE");
    assertFalse(Deno.inspect(error).includes("s3cret"));
    answer = () => Promise.resolve(Response.json(RULES.jwks));
    assertEquals((await auth(good)).id, "ann");
  }
});

Deno.test("A key set whose body stalls is given up on, even if fetch ignores its signal", async () => {
  const auth = jwtAuth({ ...URL_RULES, fetch: () => Promise.resolve(new Response(new ReadableStream())) });
  // The timeout's own timer does not keep a process alive.
  const alive = setInterval(() => {}, 1000);
  await assertRejects(async () => auth(await request()), AuthError, "could not be loaded");
  clearInterval(alive);
});

Deno.test("Options that would weaken the check are set-up errors", () => {
  const cases = [
    [{ issuer: undefined }, '"issuer" is missing'],
    [{ audience: "" }, '"audience" is missing'],
    [{ audience: [] }, '"audience" is missing'],
    [{ jwks: undefined }, '"jwks" is missing'],
    [{ jwks: "http://issuer.example.com/jwks" }, "https"],
    [{ jwks: JSON.stringify(RULES.jwks) }, "parse its JSON"],
    [{ jwks: { keys: [] } }, "no keys"],
    [{ jwks: one.privateJwk }, "private"],
  ];
  for (const [options, reason] of cases) assertThrows(() => jwtAuth({ ...RULES, ...options }), ConfigError, reason);
});
