import { base64url, decodeProtectedHeader, errors, flattenedVerify, type JWK } from "jose";
import type { ErrorCode } from "../lib/error_codes.ts";
import { messageOf } from "../lib/errors.ts";
import { isObject, type JsonObject, listOf } from "../lib/json.ts";
import { clip, quote } from "../lib/quote.ts";
import type { CardSignature } from "../server/profile.ts";
import { COVERS, sdkPayloads, unsafeUnsignedFields, wholePayload } from "./card_payload.ts";
import { AuthError } from "./errors.ts";
import { type PublicKeys, publicKeysOf } from "./keys.ts";

/** Checking a signature costs a pass over the whole card. */
const MAX_SIGNATURES = 32;

interface Signature {
  jws: CardSignature;
  header: JsonObject;
}

function refused(code: ErrorCode, problem: string): AuthError {
  return new AuthError(code, `The card is not trusted: ${problem}`);
}

/** A few texts from the card, safe to show. */
function quoted(texts: unknown[]): string {
  const clipped = texts.map((text) => typeof text === "string" ? clip(text, 80) : "");
  return [...new Set(clipped)].slice(0, 5).map(quote).join(", ");
}

/** The unprotected header is dropped: nothing in it is signed. */
function readSignature(entry: unknown): Signature[] {
  if (!isObject(entry) || typeof entry.protected !== "string" || typeof entry.signature !== "string") return [];
  const jws = { protected: entry.protected, signature: entry.signature };
  try {
    return [{ jws, header: decodeProtectedHeader(jws) }];
  } catch {
    return [];
  }
}

function payloadsOf(card: JsonObject): { whole: string; parts: string[]; unsafe: string[] } {
  try {
    const { payloads, leftOut } = sdkPayloads(card);
    const whole = base64url.encode(wholePayload(card));
    return { whole, parts: payloads.map(base64url.encode), unsafe: unsafeUnsignedFields(leftOut, card) };
  } catch (error) {
    throw refused("CARD_SIGNATURE_INVALID", `it has no canonical form (${messageOf(error)}); tell its owner`);
  }
}

async function verify(card: JsonObject, keys: JWK[]): Promise<void> {
  const entries = listOf(card.signatures);
  if (entries.length > MAX_SIGNATURES) {
    throw refused("CARD_SIGNATURE_INVALID", `it has more than ${MAX_SIGNATURES} signatures; tell its owner`);
  }
  const signatures = entries.flatMap(readSignature);
  if (!signatures.length) {
    throw refused(
      "CARD_UNSIGNED",
      `it has no ${entries.length ? "well-formed " : ""}signature; ask its owner to sign it`,
    );
  }
  const pairs = signatures.flatMap((signature) =>
    keys.filter(({ kid }) => !kid || kid === signature.header.kid).map((key) => ({ ...signature, key }))
  );
  if (!pairs.length) {
    const kids = quoted(signatures.map(({ header }) => header.kid));
    throw refused("CARD_KEY_UNKNOWN", `it is signed by key ${kids}, which was not given; get that key from its owner`);
  }

  const { whole, parts, unsafe } = payloadsOf(card);
  let isPartlySigned = false;
  let reason = "it was changed after it was signed, or another key signed it";
  for (const { jws, header, key } of pairs) {
    if (header[COVERS] === "part") continue;
    for (const payload of new Set(header[COVERS] === "whole" ? [whole] : [whole, ...parts])) {
      try {
        await flattenedVerify({ ...jws, payload }, key);
        if (payload === whole || !unsafe.length) return;
        isPartlySigned = true;
      } catch (error) {
        if (key.kid && !(error instanceof errors.JWSSignatureVerificationFailed)) {
          reason = `its signature cannot be checked with key ${quoted([key.kid])}: ${quoted([messageOf(error)])}`;
        }
      }
    }
  }
  if (isPartlySigned) {
    const problem = `its signature does not cover ${quoted(unsafe)}, which anyone could have added`;
    throw refused("CARD_PARTLY_SIGNED", `${problem}; ask its owner to sign a card with A2A 1.0 fields only`);
  }
  throw refused("CARD_SIGNATURE_INVALID", `${reason}; check the key with its owner`);
}

/**
 * Makes the function for `verifyCard`, which refuses a card, with the reason, unless one of `keys` signed it. A key with
 * a `kid` is tried only on signatures that name it. A key that the card offers, such as by `jku`, is never used.
 *
 * @example
 * ```ts
 * import { cardSigner, cardVerifier } from "@callcard/a2a/auth";
 *
 * const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);
 * const sign = cardSigner(await crypto.subtle.exportKey("jwk", pair.privateKey));
 * const card = { name: "Weather Agent" };
 *
 * // For the `verifyCard` option of `createToolkit`, `agentTools` or `connect`.
 * const verifyCard = cardVerifier(await crypto.subtle.exportKey("jwk", pair.publicKey));
 * await verifyCard({ ...card, signatures: await sign(card) });
 * ```
 */
export function cardVerifier(keys: PublicKeys): (card: JsonObject) => Promise<void> {
  const trusted = publicKeysOf(keys, "verify cards");
  return (card) => verify(card, trusted);
}
