// The text that a card's signature is made over. The spec and the official SDK do not agree on it.
import canonicalize from "canonicalize";
import { isObject, type JsonObject } from "../lib/json.ts";
import { CARD_FIELDS, type Field, type Fields } from "./card_fields.ts";

/**
 * A parameter of the protected header by which our own signatures say what they cover: "whole" or "part". The SDK needs
 * partial ones, and without this a card could be passed off as the SDK's by removing the signature over all of it.
 */
export const COVERS = "callcard_covers";

/** Called with each field or item that is left out. Without one, fields that 1.0 does not know are kept. */
type OnLeftOut = (path: string) => void;

function isDefault(value: unknown): boolean {
  return value === "" || value === false || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

function mapValues(object: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject {
  const entries = Object.entries(object).map(([key, value]) => [key, change(value, key)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The value without the empty strings, lists and objects in it, or `undefined` if nothing is left. */
function withoutEmpties(value: unknown): unknown {
  if (value === false) return value;
  let left = value;
  if (Array.isArray(value)) left = value.map(withoutEmpties).filter((item) => item !== undefined);
  else if (isObject(value)) left = mapValues(value, withoutEmpties);
  return isDefault(left) ? undefined : left;
}

/** Drops default values. It never converts a value, so whatever it keeps is signed just as it was served. */
function reduceMessage(value: unknown, fields: Fields, path: string, onLeftOut?: OnLeftOut): unknown {
  if (!isObject(value)) return value;
  return mapValues(value, (member, key) => {
    const at = path ? `${path}.${key}` : key;
    if (Object.hasOwn(fields, key)) return reduceField(member, fields[key], at, onLeftOut);
    if (!onLeftOut) return member;
    // Even an empty one counts: `supported_interfaces: []` would hide the signed `supportedInterfaces` from a client.
    if (member !== undefined) onLeftOut(at);
    return undefined;
  });
}

function reduceField(value: unknown, { kept, fields, isMap }: Field, path: string, onLeftOut?: OnLeftOut): unknown {
  if (value === null || (!kept && isDefault(value))) return undefined;
  if (!fields) return value;
  if (isMap && isObject(value)) {
    return mapValues(value, (item, key) => reduceMessage(item, fields, `${path}.${key}`, onLeftOut));
  }
  if (!Array.isArray(value)) return reduceMessage(value, fields, path, onLeftOut);
  return value.map((item, index) => {
    const reduced = reduceMessage(item, fields, `${path}[${index}]`, onLeftOut);
    // An empty interface or skill drops out of the SDK's payload, yet a forgiving client would make something of it.
    if (onLeftOut && withoutEmpties(reduced) === undefined) onLeftOut(`${path}[${index}]`);
    return reduced;
  });
}

/** The payload of spec §8.4.1. Fields from outside 1.0 stay in it, so it covers the whole card. */
export function wholePayload({ signatures: _, ...card }: JsonObject): string {
  return canonicalize(reduceMessage(card, CARD_FIELDS, "")) as string;
}

/**
 * The payloads of `@a2a-js/sdk` 1.3, which keeps only 1.0 fields and nothing empty, and the paths that they leave out.
 * There can be two, because it also loses `securitySchemes` from a card that it has already parsed once.
 */
export function sdkPayloads({ signatures: _, ...card }: JsonObject): { payloads: string[]; leftOut: string[] } {
  const leftOut: string[] = [];
  const known = withoutEmpties(reduceMessage(card, CARD_FIELDS, "", (path) => leftOut.push(path))) ?? {};
  const forms = [known, { ...known, securitySchemes: undefined }];
  return { payloads: [...new Set(forms.map((form) => canonicalize(form) as string))], leftOut };
}
