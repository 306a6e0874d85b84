import type { JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";
import type { Call, Operation } from "../../operations.ts";
import { V03_METHODS } from "../v03.ts";
import { type Route, V1_METHODS, V1_ROUTES } from "../v1.ts";
import { writeParams } from "./params.ts";
import type { Wire } from "./wire.ts";

/** An HTTP request, short of credentials. */
export interface WireRequest {
  url: URL;
  method: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body?: string;
}

/** Whether a call asks for a stream of events. */
export function isStreaming({ op }: Call): boolean {
  return op === "stream" || op === "subscribe";
}

/** The HTTP+JSON route of an operation, with the version or tenant that comes before it. */
function routeOf({ dialect, tenant }: Wire, op: Operation): Route {
  const [verb, path] = V1_ROUTES[op];
  if (dialect === "1.0") return [verb, tenant ? `/{tenant}${path}` : path];
  if (op === "extendedCard") return ["GET", "/v1/card"];
  return [op === "subscribe" ? "GET" : verb, `/v1${path}`];
}

/** Moves the parameters into the route, and for a request without a body into the query. */
function restRequest([method, route]: Route, params: JsonObject, url: URL): Omit<WireRequest, "headers"> {
  url.pathname = url.pathname.replace(/\/$/, "") + route.replace(/{(\w+)}/g, (_, name: string) => {
    const segment = encodeURIComponent(String(params[name] ?? ""));
    // A URL would resolve these away, and so reach another route.
    if (/^\.{0,2}$/.test(segment)) throw new ProtocolError("INVALID_PARAMS", `"${segment}" cannot be an id`);
    params[name] = undefined;
    return segment;
  });
  if (method === "POST") return { url, method, body: JSON.stringify(params) };
  for (const name in params) if (params[name] !== undefined) url.searchParams.set(name, String(params[name]));
  return { url, method };
}

/** The request for a call that the wire supports. `extensions` are the URIs to opt in to. */
export function writeRequest(wire: Wire, call: Call, endpoint: URL, extensions?: string[]): WireRequest {
  const v1 = wire.dialect === "1.0";
  const params = writeParams(wire, call);
  const headers: Record<string, string> = {
    accept: isStreaming(call) ? "text/event-stream" : "application/json, application/a2a+json",
    // The JS SDK refuses application/a2a+json on JSON-RPC; this one works on both bindings.
    "content-type": "application/json",
  };
  if (v1) {
    headers["a2a-version"] = "1.0";
    params.tenant = wire.tenant;
  }
  if (extensions?.length) headers[v1 ? "a2a-extensions" : "x-a2a-extensions"] = extensions.join(",");
  if (wire.binding === "HTTP+JSON") {
    return { headers, ...restRequest(routeOf(wire, call.op), params, new URL(endpoint)) };
  }
  const method = (wire.dialect === "0.3" ? V03_METHODS : V1_METHODS)[call.op];
  return { url: endpoint, method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) };
}

/** A card can vary with the version that is asked for. */
export const CARD_HEADERS: Record<string, string> = { "a2a-version": "1.0" };
