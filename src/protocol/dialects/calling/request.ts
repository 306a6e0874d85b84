import type { JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";
import type { Message, Part } from "../../message.ts";
import type { Call, Operation, PushConfig, SendParams } from "../../operations.ts";
import { V03_METHODS, v03Data, v03Message, v03Webhook } from "../v03.ts";
import { type Route, V1_METHODS, V1_ROUTES, v1Message, v1State } from "../v1.ts";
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

function writeMessage({ dialect, binding }: Wire, message: Message): JsonObject {
  if (dialect === "1.0") return v1Message(message);
  if (binding === "HTTP+JSON") return v03RestMessage(message);
  return dialect === "0.3" ? v03Message(message) : toolnexusMessage(message);
}

function writeConfiguration({ dialect, binding }: Wire, params: SendParams): JsonObject {
  const { acceptedOutputModes, historyLength, pushConfig, blocking } = params;
  if (dialect === "1.0") {
    return { acceptedOutputModes, historyLength, taskPushNotificationConfig: pushConfig, returnImmediately: !blocking };
  }
  const pushKey = binding === "HTTP+JSON" ? "pushNotification" : "pushNotificationConfig";
  // FastA2A answers 500 to a configuration without this field. An empty list accepts every mode.
  const defaultModes = dialect === "0.3" && binding === "JSONRPC" ? [] : undefined;
  return {
    acceptedOutputModes: acceptedOutputModes ?? defaultModes,
    historyLength,
    [pushKey]: pushConfig && v03Webhook(pushConfig),
    blocking,
  };
}

function v03NewWebhook({ binding }: Wire, webhook: PushConfig): JsonObject {
  const { taskId, id } = webhook;
  const config = { pushNotificationConfig: v03Webhook(webhook) };
  return binding === "JSONRPC" ? { taskId, ...config } : { taskId, parent: `tasks/${taskId}`, configId: id, config };
}

/** Always a new object, which the caller may change. */
function writeParams(wire: Wire, { op, params }: Call): JsonObject {
  if (op === "send" || op === "stream") {
    const { message, metadata } = params;
    return { message: writeMessage(wire, message), configuration: writeConfiguration(wire, params), metadata };
  }
  if (op === "listTasks") return { ...params, state: undefined, status: params.state && v1State(params.state) };
  if (wire.dialect === "1.0" || !("taskId" in params)) return { ...params };
  if (op === "createPush") return v03NewWebhook(wire, params);
  if (wire.binding === "HTTP+JSON") return { ...params };
  return { id: params.taskId, pushNotificationConfigId: "id" in params ? params.id : undefined };
}

/** toolnexus drops every part but text without a word, so what can be said as text is. */
function asText(part: Part): Part {
  if (part.raw !== undefined) {
    throw new ProtocolError("CONTENT_TYPE_NOT_SUPPORTED", "a toolnexus agent takes no files; give the content as text");
  }
  return part.text === undefined ? { text: `\n${part.url ?? JSON.stringify(part.data)}` } : part;
}

/** The body of 0.3. toolnexus makes no `contextId` and ignores `taskId`, so only the caller can link its turns. */
function toolnexusMessage(message: Message): JsonObject {
  const { contextId = message.messageId, parts } = message;
  return v03Message({ ...message, contextId, parts: parts.map(asText) });
}

/** A2A 0.3 over HTTP+JSON is the JSON form of that version's protobuf, unlike its JSON-RPC. */
function restPart({ text, data, raw, url, mediaType }: Part): JsonObject {
  if (text !== undefined) return { text };
  if (raw === undefined && url === undefined) return { data: { data: v03Data(data) } };
  return { file: { fileWithBytes: raw, fileWithUri: url, mimeType: mediaType } };
}

/** File names, a part's metadata and `referenceTaskIds` have no field here, and a strict peer refuses unknown ones. */
function v03RestMessage(message: Message): JsonObject {
  return { ...v1Message(message), parts: undefined, referenceTaskIds: undefined, content: message.parts.map(restPart) };
}
