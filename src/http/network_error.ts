// Reads the errors that `fetch` and response bodies throw, which every runtime words differently.
import { messageOf } from "../lib/errors.ts";
import type { Redactor } from "./redactor.ts";

/** Why a request failed. After the first five, nothing was sent. After the others, the server may have the request. */
export type NetworkFailure = "denied" | "refused" | "dns" | "certificate" | "connect" | "blocked" | "tls" | "broken";

/** The first pattern that matches decides. */
const PATTERNS: [NetworkFailure, RegExp][] = [
  ["denied", /^NotCapable |--allow-net/],
  ["refused", /ECONNREFUSED|connection refused|actively refused/i],
  ["dns", /ENOTFOUND|EAI_AGAIN|dns error/],
  ["certificate", /peer certificate|_CERT|CERT_|UNABLE_TO_VERIFY/],
  ["connect", /\(Connect\)|CONNECT_TIMEOUT|connect E/],
  // A browser says only this, whether the server is down or CORS refused the request.
  ["blocked", /^\S* (Failed to fetch|NetworkError|Load failed)/],
  ["tls", /certificate|\bTLS\b|\bSSL\b/i],
];

/** Node's `fetch` says only "fetch failed", and keeps the reason in `cause`. */
interface FetchError {
  name?: string;
  cause?: { code?: string; message?: string };
}

function withoutUrls(text: string): string {
  return text.replace(/\S*:\/\/\S* ?/g, "");
}

export function classifyNetworkError(thrown: unknown): NetworkFailure {
  const { name, cause }: FetchError = Object(thrown);
  const text = withoutUrls([name, messageOf(thrown), cause?.code, cause?.message].join(" "));
  return PATTERNS.find(([, pattern]) => pattern.test(text))?.[0] ?? "broken";
}

/** The runtime's own words, without secrets and without the expanded URL that they usually hold. */
export function describeNetworkError(thrown: unknown, redactor: Redactor): string {
  const { cause }: FetchError = Object(thrown);
  const detail = cause?.message || cause?.code;
  const text = detail ? `${messageOf(thrown)}: ${detail}` : messageOf(thrown);
  return withoutUrls(redactor.redact(text)).trim();
}
