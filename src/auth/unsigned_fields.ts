import { isObject, type JsonObject, listOf, textOf } from "../lib/json.ts";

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
