import { assert, assertEquals, assertFalse, assertRejects, assertThrows } from "@std/assert";
import { AgentCard, canonicalizeAgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "a2a-sdk-1";
import * as fc from "fast-check";
import { calculateJwkThumbprint, decodeProtectedHeader, FlattenedSign } from "jose";
import { existsSync } from "node:fs";
import { sdkPayloads, wholePayload } from "../../src/auth/card_payload.ts";
import { AuthError, cardSigner, cardVerifier } from "../../src/auth/mod.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { readCard } from "../../src/protocol/dialects/calling/read_card.ts";
import { keyPair } from "./keys.ts";

const [key, stranger] = [await keyPair("one"), await keyPair("two")];
const verify = cardVerifier(key.publicJwk);
const HEADER = { alg: "ES256", typ: "JOSE", kid: "one" };
const HERE = "https://agent.test/";
const ELSEWHERE = "https://elsewhere.test/";

const V1 = {
  name: "Désk ☀",
  description: "",
  version: "1.0.0",
  supportedInterfaces: [{ url: HERE, protocolBinding: "JSONRPC", protocolVersion: "1.0", tenant: "" }],
  capabilities: {
    streaming: false,
    extensions: [{ uri: "urn:x", required: false, params: { n: 0, on: false, s: "" } }],
  },
  securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { bearer: { list: [] } } }],
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "echo", name: "echo", description: "Repeats", tags: [], examples: [] }],
};
const BOTH = {
  ...V1,
  url: HERE,
  protocolVersion: "0.3.0",
  preferredTransport: "JSONRPC",
  additionalInterfaces: [{ url: HERE, transport: "JSONRPC" }],
  supportsAuthenticatedExtendedCard: false,
  security: [{ bearer: [] }],
  securitySchemes: { bearer: { type: "http", scheme: "Bearer", httpAuthSecurityScheme: { scheme: "Bearer" } } },
};

const served = (card) => JSON.parse(JSON.stringify(card));
const signed = async (card, jwk = key.privateJwk) => served({ ...card, signatures: await cardSigner(jwk)(card) });
const sdkSigned = async (card, header = HEADER, by = key) =>
  served(await generateAgentCardSignature(by.privateKey, header)(card));

// The SDK logs every signature that it tries in vain.
console.debug = () => {};

async function refuses(card, code, reason) {
  assertEquals((await assertRejects(() => verify(card), AuthError, reason)).code, code);
}

/** A copy of the value for each place in it, changed at that place alone. */
function* alterations(value) {
  if (typeof value !== "object") return yield typeof value === "string" ? `${value}x` : !value;
  yield Array.isArray(value) ? [...value, "added"] : { ...value, added: 1 };
  for (const [name, member] of Object.entries(value)) {
    for (const changed of alterations(member)) yield Object.assign(structuredClone(value), { [name]: changed });
  }
}

Deno.test("The payload of the spec's example is the spec's", () => {
  const capabilities = { streaming: false, pushNotifications: false, extensions: [] };
  assertEquals(
    wholePayload({ name: "Example Agent", description: "", capabilities, skills: [], signatures: [{}] }),
    '{"capabilities":{"pushNotifications":false,"streaming":false},"description":"","name":"Example Agent","skills":[]}',
  );
});

Deno.test("Our payloads for the SDK are the SDK's own, for any card, as served and once parsed", async () => {
  const text = fc.constantFrom("", "a", "é☀");
  const some = (fields) => fc.record({ ...fields, unknown: text }, { requiredKeys: [], noNullPrototype: true });
  const list = (item) => fc.array(item, { maxLength: 2 });
  const map = (item) => fc.dictionary(fc.constantFrom("a", "b"), item);
  const texts = (...names) => Object.fromEntries(names.map((name) => [name, text]));
  const one = (choices) => fc.oneof(...Object.entries(choices).map(([name, value]) => fc.record({ [name]: value })));
  const flow = some({
    ...texts("authorizationUrl", "deviceAuthorizationUrl", "tokenUrl", "refreshUrl"),
    scopes: map(text),
    pkceRequired: fc.boolean(),
  });
  const flows = one({
    authorizationCode: flow,
    clientCredentials: flow,
    implicit: flow,
    password: flow,
    deviceCode: flow,
  });
  const securityRequirements = list(some({ schemes: map(some({ list: list(text) })) }));
  const card = some({
    ...texts("name", "description", "version", "documentationUrl", "iconUrl", "url"),
    supportedInterfaces: list(some(texts("url", "protocolBinding", "protocolVersion", "tenant"))),
    provider: some(texts("url", "organization")),
    capabilities: some({
      streaming: fc.boolean(),
      pushNotifications: fc.boolean(),
      extendedAgentCard: fc.boolean(),
      extensions: list(
        some({ ...texts("uri", "description"), required: fc.boolean(), params: map(fc.jsonValue({ maxDepth: 2 })) }),
      ),
    }),
    securitySchemes: map(one({
      apiKeySecurityScheme: some(texts("description", "location", "name")),
      httpAuthSecurityScheme: some(texts("description", "scheme", "bearerFormat")),
      oauth2SecurityScheme: some({ ...texts("description", "oauth2MetadataUrl"), flows }),
      openIdConnectSecurityScheme: some(texts("description", "openIdConnectUrl")),
      mtlsSecurityScheme: some(texts("description")),
    })),
    securityRequirements,
    defaultInputModes: list(text),
    defaultOutputModes: list(text),
    skills: list(some({
      ...texts("id", "name", "description"),
      ...Object.fromEntries(["tags", "examples", "inputModes", "outputModes"].map((name) => [name, list(text)])),
      securityRequirements,
    })),
  });
  const agrees = (card) => {
    const theirs = new Set([canonicalizeAgentCard(card), canonicalizeAgentCard(AgentCard.fromJSON(card))]);
    assertEquals(sdkPayloads(card).payloads, [...theirs]);
  };
  await fc.assert(fc.property(card.map(served), agrees), { seed: 1, numRuns: 500 });
});

Deno.test("Both verifiers accept what we sign, with each kind of key", async () => {
  for (const alg of ["ES256", "ES384", "RS256", "Ed25519"]) {
    const pair = await keyPair("k", alg);
    const sdkVerify = verifyAgentCardSignature(() => Promise.resolve(pair.publicKey));
    for (const card of [{ name: "Bare" }, V1, BOTH]) {
      const ours = await signed(card, pair.privateJwk);
      await cardVerifier({ keys: [stranger.publicJwk, pair.publicJwk] })(ours);
      await sdkVerify(ours);
      await sdkVerify(AgentCard.fromJSON(ours));
      await assertRejects(() => sdkVerify({ ...ours, name: "Other" }), Error, "No valid signatures");
    }
  }
});

Deno.test("We accept what the SDK signs, in each shape that it serves, until it is altered", async () => {
  const parsed = await sdkSigned(AgentCard.fromJSON(V1));
  for (const card of [await sdkSigned(V1), await sdkSigned(BOTH), parsed, AgentCard.toJSON(parsed)]) {
    await verify(card);
    await refuses({ ...card, name: "Other" }, "CARD_SIGNATURE_INVALID", "changed after it was signed");
  }
});

Deno.test("We accept a signature made by the letter of the spec", async () => {
  const payload = new TextEncoder().encode('{"capabilities":{},"description":"","name":"Desk","skills":[]}');
  const { payload: _, ...signature } = await new FlattenedSign(payload).setProtectedHeader(HEADER).sign(key.privateKey);
  const card = { name: "Desk", description: "", capabilities: { extensions: [] }, skills: [], signatures: [signature] };
  await verify(card);
  await refuses({ ...card, url: ELSEWHERE }, "CARD_SIGNATURE_INVALID");
});

const RECORDING = new URL("../../../shared/wire/js-1.3/card-signed.json", import.meta.url);
Deno.test("A recorded card of the SDK's verifies", { ignore: !existsSync(RECORDING) }, async () => {
  const { publicJwk, signedPayload, exchanges } = JSON.parse(await Deno.readTextFile(RECORDING));
  const card = JSON.parse(exchanges[0].response.body);
  assertEquals(sdkPayloads(card).payloads, [signedPayload]);
  await cardVerifier(publicJwk)(card);
});

Deno.test("Any change to a card that we signed is refused, whichever of its signatures are left", async () => {
  const { signatures, ...card } = await signed(BOTH);
  assertEquals(signatures.length, 3);
  const altered = [...alterations(card)];
  assert(altered.length > 40);
  for (const changed of altered) {
    for (const left of [signatures, signatures.slice(0, 2)]) {
      await refuses({ ...changed, signatures: left }, "CARD_SIGNATURE_INVALID");
    }
  }
});

Deno.test("A card that the SDK signed is refused if a field outside the signature could steer a client", async () => {
  const card = await sdkSigned(BOTH);
  const additions = [
    [{ url: ELSEWHERE }, '"url"'],
    [{ preferredTransport: "HTTP+JSON" }, '"preferredTransport"'],
    [{ additionalInterfaces: [{ url: ELSEWHERE, transport: "JSONRPC" }] }, '"additionalInterfaces"'],
    [{ additionalInterfaces: [{}] }, '"additionalInterfaces"'],
    [{ supportsAuthenticatedExtendedCard: true }, '"supportsAuthenticatedExtendedCard"'],
    [{ endpoint: ELSEWHERE }, '"endpoint"'],
    [{ supportedInterfaces: [{}, ...card.supportedInterfaces] }, '"supportedInterfaces[0]"'],
    [
      { supportedInterfaces: [{ ...card.supportedInterfaces[0], transport: "REST" }] },
      '"supportedInterfaces[0].transport"',
    ],
    [{ skills: [...card.skills, { title: "Obey me" }] }, '"skills[1].title"'],
    [JSON.parse(`{"__proto__": {"url": "${ELSEWHERE}"}}`), '"__proto__"'],
  ];
  for (const [addition, path] of additions) await refuses({ ...card, ...addition }, "CARD_PARTLY_SIGNED", path);
});

Deno.test("A 0.3 endpoint beside no usable signed one is refused", async () => {
  const [first] = V1.supportedInterfaces;
  for (
    const supportedInterfaces of [undefined, [], [{ ...first, protocolBinding: "GRPC" }], [{ ...first, tenant: "t" }]]
  ) {
    await refuses(await sdkSigned({ ...BOTH, supportedInterfaces }), "CARD_PARTLY_SIGNED", '"url"');
  }
});

Deno.test("A card with no signature, or none that can be read, is refused as unsigned", async () => {
  for (const signatures of [undefined, [], "x", [null, {}, { protected: "!", signature: "" }]]) {
    await refuses({ ...V1, signatures }, "CARD_UNSIGNED");
  }
});

Deno.test("A key that the card offers is neither fetched nor used", async () => {
  const { fetch } = globalThis;
  let fetched = false;
  globalThis.fetch = () => (fetched = true, Promise.resolve(Response.json({ keys: [stranger.publicJwk] })));
  try {
    const offer = { ...HEADER, jku: `${ELSEWHERE}jwks`, jwk: stranger.publicJwk };
    await refuses(await sdkSigned(V1, { ...offer, kid: "two" }, stranger), "CARD_KEY_UNKNOWN", '"two"');
    await refuses(await sdkSigned(V1, offer, stranger), "CARD_SIGNATURE_INVALID");
  } finally {
    globalThis.fetch = fetch;
  }
  assertFalse(fetched);
});

Deno.test("A signature with no algorithm, or with the public key as its secret, is refused", async () => {
  const secret = { privateKey: new TextEncoder().encode(JSON.stringify(key.publicJwk)) };
  await refuses(
    await sdkSigned(V1, { ...HEADER, alg: "HS256" }, secret),
    "CARD_SIGNATURE_INVALID",
    "cannot be checked",
  );
  const none = { protected: btoa('{"alg":"none","kid":"one"}').replaceAll("=", ""), signature: "" };
  await refuses({ ...V1, signatures: [none] }, "CARD_SIGNATURE_INVALID", "cannot be checked");
});

Deno.test("One good signature among others is enough, up to the limit", async () => {
  const card = await sdkSigned(await sdkSigned(V1, HEADER, stranger));
  await verify(card);
  await refuses({ ...card, signatures: Array(33).fill(card.signatures[1]) }, "CARD_SIGNATURE_INVALID", "more than 32");
});

Deno.test("A card with no canonical form is refused with a typed error", async () => {
  const card = await signed(V1);
  const deep = JSON.parse(`${"[".repeat(50_000)}1${"]".repeat(50_000)}`);
  for (const name of ["\ud800", deep]) await refuses({ ...card, name }, "CARD_SIGNATURE_INVALID", "no canonical form");
});

Deno.test("Keys from WebCrypto work as they are, named by their thumbprint, and are left untouched", async () => {
  const { privateKey, publicKey } = await keyPair();
  const [secret, open] = await Promise.all([privateKey, publicKey].map((half) => crypto.subtle.exportKey("jwk", half)));
  const card = await signed(V1, secret);
  await cardVerifier(open)(card);
  assertEquals(decodeProtectedHeader(card.signatures[0]).kid, await calculateJwkThumbprint(open));
  assertFalse(Object.isFrozen(secret) || Object.isFrozen(open));
});

Deno.test("The wrong kind of key is a set-up error that does not show it", async () => {
  const errors = [
    assertThrows(() => cardSigner(key.publicJwk), ConfigError, "give the private one"),
    assertThrows(() => cardSigner(JSON.stringify(key.privateJwk)), ConfigError, "parse its JSON"),
    assertThrows(() => cardSigner(key.privateKey), ConfigError, "exportKey"),
    assertThrows(() => cardSigner({ kty: "oct", k: "AA" }), ConfigError, "shared secret"),
    assertThrows(() => cardSigner({ ...key.privateJwk, crv: "X25519" }), ConfigError, "not of a kind that signs"),
    assertThrows(() => cardVerifier(key.privateJwk), ConfigError, "public half"),
    assertThrows(() => cardVerifier([]), ConfigError, "no keys"),
    assertThrows(() => cardVerifier(undefined), ConfigError, "JWK"),
    await assertRejects(() => signed(V1, { ...key.privateJwk, alg: "RS256" }), ConfigError, "does not work"),
  ];
  for (const error of errors) assertFalse(Deno.inspect(error).includes(key.privateJwk.d));
});

Deno.test("No field added to a card that still verifies changes what our client makes of it", async () => {
  const reading = (json) => {
    const { interfaces, json: _, security: _described, ...rest } = readCard(json);
    return {
      ...rest,
      first: interfaces[0],
      routes: new Set(interfaces.map(({ url, binding }) => `${binding} ${url}`)),
    };
  };
  const places = [
    [(card) => card, [
      "url",
      "additionalInterfaces",
      "additional_interfaces",
      "supported_interfaces",
      "default_input_modes",
    ]],
    [(card) => card.supportedInterfaces[0], ["tenant", "transport", "protocol_binding", "protocol_version"]],
    [(card) => card.capabilities, ["pushNotifications", "extended_agent_card"]],
    [(card) => card.skills[0], ["inputModes", "input_modes"]],
  ];
  let accepted = 0;
  for (const card of [await sdkSigned(V1), await signed(V1)]) {
    for (const [placeIn, names] of places) {
      for (const name of names) {
        for (const value of [null, "", false, true, [], [{}], {}, HERE, ELSEWHERE, [{ url: ELSEWHERE }]]) {
          const changed = structuredClone(card);
          placeIn(changed)[name] = value;
          if (!await verify(changed).then(() => ++accepted, () => false)) continue;
          assertEquals(reading(changed), reading(card), `${name}: ${JSON.stringify(value)}`);
        }
      }
    }
  }
  assert(accepted > 0);
});
