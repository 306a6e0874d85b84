import { NotUtf8, readText } from "../../http/body.ts";
import { classifyNetworkError, describeNetworkError, type NetworkFailure } from "../../http/network_error.ts";
import { CallcardError } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import { overLimit, RemoteError, Transient } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";

/** Where a request goes. */
export interface Destination {
  url: URL;
  /** How a message names it, quotes included: as it was configured, never expanded. */
  displayUrl: string;
}

/** The failures that come before the first byte is sent, and what to say of each. */
const NEVER_CONNECTED: Partial<Record<NetworkFailure, string>> = {
  refused: "the connection was refused; check that the agent is running",
  dns: "its host name was not found; check the URL",
  certificate: "its TLS certificate is not trusted",
  connect: "no connection could be made; check the URL and its scheme",
};

/** The error for a `fetch`, or the reading of a body, that threw. */
export function networkError(config: AgentConfig, { url, displayUrl }: Destination, thrown: unknown): CallcardError {
  if (thrown instanceof CallcardError) return thrown;
  if (thrown instanceof NotUtf8) return new RemoteError("BAD_RESPONSE", `the response from ${displayUrl} is not UTF-8`);
  const failure = classifyNetworkError(thrown);
  const cannot = `cannot reach ${displayUrl}:`;
  if (failure === "denied") return new RemoteError("NET_DENIED", `${cannot} run Deno with --allow-net`);
  const why = NEVER_CONNECTED[failure];
  if (why) return new Transient("UNREACHABLE", `${cannot} ${why}`, true);
  if (failure === "blocked") {
    const reason = `${cannot} it is down, or this may be a CORS refusal; the agent must allow this page's origin`;
    return new Transient("BLOCKED", reason, false);
  }
  // The runtime's words may name the host or its address, so they are left out when the URL came from a variable.
  const detail = displayUrl.includes(url.origin) ? ` (${quote(describeNetworkError(thrown, config.inErrors))})` : "";
  return new Transient("CONNECTION_LOST", `the connection to ${displayUrl} broke${detail}`, false);
}

export async function readBody(
  config: AgentConfig,
  destination: Destination,
  response: Response,
  limit: "cardBytes" | "responseBytes",
  signal: AbortSignal,
): Promise<string> {
  const text = await readText(response, config.limits[limit], { signal }).catch((thrown) => {
    throw networkError(config, destination, thrown);
  });
  if (text === undefined) throw overLimit(`the response from ${destination.displayUrl}`, config.limits, limit);
  return text;
}

/** Calls `fetch` as a plain function, and leaves redirects to the caller unless `init` says otherwise. */
export async function fetchOnce(config: AgentConfig, destination: Destination, init: RequestInit): Promise<Response> {
  const { fetch } = config;
  try {
    return await fetch(destination.url.href, { redirect: "manual", ...init });
  } catch (thrown) {
    const error = networkError(config, destination, thrown);
    if (error.code === "BLOCKED" && new Headers(init.headers).has("traceparent")) {
      error.message += ' and the header "traceparent", unless you use otel({ propagate: false })';
    }
    throw error;
  }
}
