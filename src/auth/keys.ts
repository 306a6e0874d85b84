import type { JWK } from "jose";
import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";

/** A JSON Web Key (RFC 7517), as `crypto.subtle.exportKey("jwk", key)` gives it. */
export type Jwk = JsonObject | { kty?: string };

/** One public key, a list of them, or a JSON Web Key Set. */
export type PublicKeys = Jwk | Jwk[] | { keys: Jwk[] };

export function keyError(action: string, problem: string): ConfigError {
  return new ConfigError("KEY_INVALID", `Cannot ${action}: ${problem}`);
}

/** A checked copy, since `jose` freezes the keys that it is given. */
export function jwkOf(key: unknown, action: string): JWK {
  if (!isObject(key) || typeof key.kty !== "string") {
    throw keyError(action, 'a key must be a JWK object; parse its JSON, or use crypto.subtle.exportKey("jwk", key)');
  }
  if (key.kty === "oct") throw keyError(action, "the key is a shared secret; use an EC, RSA or Ed25519 key pair");
  return structuredClone(key) as JWK;
}

export function publicKeysOf(keys: PublicKeys, action: string): JWK[] {
  const given: unknown = isObject(keys) && "keys" in keys ? keys.keys : keys;
  const list = [given].flat().map((key) => jwkOf(key, action));
  if (!list.length) throw keyError(action, "there are no keys; give at least one public key");
  if (list.some((key) => key.d)) throw keyError(action, 'a key is private (it has "d"); give its public half');
  return list;
}
