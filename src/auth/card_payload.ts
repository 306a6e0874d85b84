// The text that a card's signature is made over. The spec and the official SDK do not agree on it.
import canonicalize from "canonicalize";
import { isObject, type JsonObject, listOf, textOf } from "../lib/json.ts";
import { CARD_V1, type Shape } from "../protocol/card_shape.ts";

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
function reduce(value: unknown, shape: Shape, path: string, onLeftOut?: OnLeftOut): unknown {
  const message = "of" in shape ? shape.of : shape;
  // An object with no fields of its own is free-form.
  if (message.kind !== "object" || isDefault(message.fields)) return value;
  if (Array.isArray(value)) {
    return value.map((item, index) => {
      const reduced = reduce(item, message, `${path}[${index}]`, onLeftOut);
      // An empty interface or skill drops out of the SDK's payload, yet a forgiving client would make something of it.
      if (onLeftOut && withoutEmpties(reduced) === undefined) onLeftOut(`${path}[${index}]`);
      return reduced;
    });
  }
  if (!isObject(value)) return value;
  if (shape.kind === "map") return mapValues(value, (item, key) => reduce(item, message, `${path}.${key}`, onLeftOut));
  return mapValues(value, (member, key) => {
    const at = path ? `${path}.${key}` : key;
    if (Object.hasOwn(message.fields, key)) {
      const field = message.fields[key];
      const keepsDefault = field.isRequired || field.isOptional || field.kind === "object";
      return member === null || (!keepsDefault && isDefault(member)) ? undefined : reduce(member, field, at, onLeftOut);
    }
    if (!onLeftOut) return member;
    // Even an empty one counts: `supported_interfaces: []` would hide the signed `supportedInterfaces` from a client.
    if (member !== undefined) onLeftOut(at);
    return undefined;
  });
}

/** The payload of spec §8.4.1. Fields from outside 1.0 stay in it, so it covers the whole card. */
export function wholePayload({ signatures: _, ...card }: JsonObject): string {
  return canonicalize(reduce(card, CARD_V1, "")) as string;
}

/**
 * The payloads of `@a2a-js/sdk` 1.3, which keeps only 1.0 fields and nothing empty, and the paths that they leave out.
 * There can be two, because it also loses `securitySchemes` from a card that it has already parsed once.
 */
export function sdkPayloads({ signatures: _, ...card }: JsonObject): { payloads: string[]; leftOut: string[] } {
  const leftOut: string[] = [];
  const known = withoutEmpties(reduce(card, CARD_V1, "", (path) => leftOut.push(path))) ?? {};
  const forms = [known, { ...known, securitySchemes: undefined }];
  return { payloads: [...new Set(forms.map((form) => canonicalize(form) as string))], leftOut };
}

/** Fields that are safe to leave unsigned: credentials and where they go come from the config, never from a card. */
const DESCRIPTIVE = /^(skills\[\d+\]\.)?security(Schemes|Requirements)?($|[.[])|^capabilities\.stateTransitionHistory$/;

/**
 * Of the paths that a signature leaves out, those that could change what a client does. Any field that we do not know
 * might. A 0.3 field cannot if it only repeats what the signed 1.0 fields say.
 */
export function unsafeUnsignedFields(leftOut: string[], card: JsonObject): string[] {
  const signed = listOf(card.supportedInterfaces).filter(isObject);
  const routeOf = (url: unknown, binding: unknown): string => JSON.stringify([url, binding ?? "JSONRPC"]);
  // 0.3 has no tenants, so the same URL there would be another agent.
  const routes = new Set(signed.filter(({ tenant }) => !tenant).map((one) => routeOf(one.url, one.protocolBinding)));
  const repeatsUrl = routes.has(routeOf(card.url, card.preferredTransport));
  const extended = isObject(card.capabilities) && card.capabilities.extendedAgentCard === true;

  const repeats = new Map([
    ["url", repeatsUrl],
    ["preferredTransport", repeatsUrl],
    ["protocolVersion", signed.length > 0 && signed.every((one) => textOf(one.protocolVersion))],
    [
      "additionalInterfaces",
      [card.additionalInterfaces].flat().every((one) =>
        isObject(one) && Object.keys(one).length === 2 && textOf(one.transport) &&
        routes.has(routeOf(one.url, one.transport))
      ),
    ],
    ["supportsAuthenticatedExtendedCard", card.supportsAuthenticatedExtendedCard === extended],
  ]);
  return leftOut.filter((path) => !DESCRIPTIVE.test(path) && !repeats.get(path));
}
