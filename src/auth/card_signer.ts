import { calculateJwkThumbprint, FlattenedSign } from "jose";
import { messageOf } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import type { CardSignature } from "../server/profile.ts";
import { COVERS, sdkPayloads, wholePayload } from "./card_payload.ts";
import { type Jwk, jwkOf, keyError } from "./keys.ts";

const ACTION = "sign cards";
/** By curve, or by type of key where there is none. */
const ALGORITHMS = new Map([
  ["P-256", "ES256"],
  ["P-384", "ES384"],
  ["P-521", "ES512"],
  ["Ed25519", "EdDSA"],
  ["RSA", "RS256"],
]);

/**
 * Makes the function for `a2a.sign` from a private EC, RSA or Ed25519 key. Signatures name the key by its `kid`, or else
 * its RFC 7638 thumbprint. A card gets one over all of it, and up to two more in the forms that the official SDK checks.
 *
 * @example
 * ```ts
 * import { cardSigner } from "@callcard/a2a/auth";
 *
 * const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);
 * const sign = cardSigner(await crypto.subtle.exportKey("jwk", pair.privateKey)); // for `a2a: { name, sign }`
 * console.log(await sign({ name: "Weather Agent" }));
 * ```
 */
export function cardSigner(key: Jwk): (card: JsonObject) => Promise<CardSignature[]> {
  const jwk = jwkOf(key, ACTION);
  if (!jwk.d) throw keyError(ACTION, 'the key is public (it has no "d"); give the private one');
  const alg = jwk.alg ?? ALGORITHMS.get(jwk.crv ?? jwk.kty ?? "");
  if (!alg) throw keyError(ACTION, "the key is not of a kind that signs; use an EC, RSA or Ed25519 key");

  const sign = async (payload: string, covers: "whole" | "part"): Promise<CardSignature> => {
    try {
      const header = { alg, typ: "JOSE", kid: jwk.kid || await calculateJwkThumbprint(jwk), [COVERS]: covers };
      const jws = await new FlattenedSign(new TextEncoder().encode(payload)).setProtectedHeader(header).sign(jwk);
      return { protected: jws.protected as string, signature: jws.signature };
    } catch (error) {
      throw keyError(ACTION, `the key does not work (${messageOf(error)}); export it again`);
    }
  };

  return async (card) => {
    const whole = wholePayload(card);
    const parts = sdkPayloads(card).payloads.filter((payload) => payload !== whole);
    // The SDK logs each signature that it tries in vain, so its own go first.
    return await Promise.all([...parts.map((payload) => sign(payload, "part")), sign(whole, "whole")]);
  };
}
