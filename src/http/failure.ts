// Names the cause of a failed request, which every runtime words differently.
import { messageOf } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import type { Redactor } from "./redactor.ts";

/** `denied` is Deno's permission, and `blocked` a browser's refusal. `silent` is `idleMs`, or Node's own such limit. */
export type FailureKind = "denied" | "unreachable" | "blocked" | "broken" | "silent" | "too-large" | "not-utf8";

/** Why a request, or the reading of its body, failed. */
export interface Failure {
  kind: FailureKind;
  /** The cause and its fix, fit to follow a colon. It holds no URL and no secret. */
  why: string;
  /** To be spread into an error's details. */
  details: { retryable: boolean; sent: boolean };
}

// Thrown while reading, and turned into a `Failure` before anyone sees them.
export const NOT_UTF8 = /* @__PURE__ */ new Error();
export const SILENT = /* @__PURE__ */ new Error();
export const TOO_LARGE = /* @__PURE__ */ new Error();

/** The first pattern that matches decides. */
const CAUSES: [RegExp, FailureKind, string][] = [
  [/^NotCapable |--allow-net/, "denied", "run Deno with --allow-net"],
  [
    /ECONNREFUSED|(connection|actively) refused/i,
    "unreachable",
    "the connection was refused; check that it is running",
  ],
  [/ENOTFOUND|EAI_AGAIN|dns error/, "unreachable", "its host name was not found; check the URL"],
  [/peer certificate|_CERT|CERT_|UNABLE_TO_VERIFY/, "unreachable", "its TLS certificate is not trusted"],
  [/\(Connect\)|CONNECT_TIMEOUT|connect E/, "unreachable", "no connection could be made; check the URL and its scheme"],
  [
    /UND_ERR_(HEADERS|BODY)_TIMEOUT/,
    "silent",
    `Node's fetch stopped waiting; leave out "fetch", or raise its timeouts`,
  ],
  // A browser says only this, whether the server is down or CORS refused the request.
  [
    /^\S* (Failed to fetch|NetworkError|Load failed)/,
    "blocked",
    "it is down, or this may be a CORS refusal; it must allow this page's origin",
  ],
  [/certificate|\bTLS\b|\bSSL\b/i, "broken", "the secure connection failed; check its certificate"],
];

function failure(kind: FailureKind, why: string): Failure {
  const retryable = !/denied|too-large|not-utf8/.test(kind);
  return { kind, why, details: { retryable, sent: kind !== "denied" && kind !== "unreachable" } };
}

/** A host or its address may have come from a variable. */
function withoutUrls(text: string): string {
  return text.replace(/\S*(:\/\/|[\w\]]:\d)\S* ?/g, "").trim();
}

export function failureOf(thrown: unknown, redactor?: Redactor): Failure {
  if (thrown === SILENT) return failure("silent", "it sent nothing for too long");
  if (thrown === TOO_LARGE) return failure("too-large", "its response is too large");
  if (thrown === NOT_UTF8) return failure("not-utf8", "its response is not UTF-8");
  // Node's `fetch` says only "fetch failed", and keeps the reason in `cause`.
  const { name, cause } = Object(thrown);
  const said = [messageOf(thrown), cause?.message, cause?.code].filter(Boolean).join(": ");
  const text = withoutUrls(`${name} ${said}`);
  const [, kind = "broken", why = "the connection broke"] = CAUSES.find(([pattern]) => pattern.test(text)) ?? [];
  return failure(kind, kind === "broken" && redactor ? `${why} (${quote(withoutUrls(redactor.redact(said)))})` : why);
}
