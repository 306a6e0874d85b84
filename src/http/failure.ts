// Names the cause of a failed request: what a runtime throws, which each words differently, and what a company's gateway
// answers in a server's place, such as a redirect to its sign-in page or a check for a browser.
import { messageOf } from "../lib/errors.ts";
import { listOf, textOf } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { hasProxyVariable } from "../platform/env.ts";
import { usesProxy } from "./fetch.ts";
import { isLoopback } from "./host.ts";
import type { Redactor } from "./redactor.ts";

/**
 * `denied` is Deno's permission, and `blocked` a browser's refusal. `unreachable` means that no connection was made.
 * `silent` is `idleMs`, or Node's own such limit. `sign-in` and `bot-check` are a gateway's answers.
 */
export type FailureKind =
  | "denied"
  | "unreachable"
  | "blocked"
  | "sign-in"
  | "bot-check"
  | "broken"
  | "silent"
  | "too-large"
  | "not-utf8";

/** Why a request, or the reading of its body, failed. */
export interface Failure {
  kind: FailureKind;
  /** The cause and its fix, fit to follow a colon. It holds no URL and no secret. */
  why: string;
  /** To be spread into an error's details. */
  details: { retryable: boolean; sent: boolean; status?: number };
}

// Thrown while reading, and turned into a `Failure` before anyone sees them.
export const NOT_UTF8 = /* @__PURE__ */ new Error();
export const SILENT = /* @__PURE__ */ new Error();
export const TOO_LARGE = /* @__PURE__ */ new Error();

const PROXY_FIX = ", and Node did not use the proxy in HTTPS_PROXY; set NODE_USE_ENV_PROXY=1 (Node 22.21 or later)";

/** The first pattern that matches decides. */
const CAUSES: [RegExp, FailureKind, string][] = [
  [/^NotCapable |--allow-net/, "denied", "run Deno with --allow-net"],
  [
    /HTTP Tunneling|unsuccessful tunnel|proxy authentication/i,
    "unreachable",
    "the proxy refused to connect to it; check HTTPS_PROXY, and what it allows",
  ],
  [
    /ECONNREFUSED|(connection|actively) refused/i,
    "unreachable",
    "the connection was refused; check that it is running",
  ],
  [/ENOTFOUND|EAI_AGAIN|dns error/, "unreachable", "its host name was not found; check the URL"],
  [
    /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)|UnknownIssuer|CaUsedAsEndEntity/,
    "unreachable",
    "its TLS certificate is not trusted; if a company's own CA signed it, name that CA's file in NODE_EXTRA_CA_CERTS " +
    "or, for Deno, DENO_CERT",
  ],
  [/peer certificate|_CERT|CERT_/, "unreachable", "its TLS certificate is not trusted: it may be expired or another's"],
  [
    /\(Connect\)|CONNECT_TIMEOUT|connect E|before secure TLS/,
    "unreachable",
    "no connection could be made; check the URL and its scheme",
  ],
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
  const retryable = /unreachable|blocked|broken|silent/.test(kind);
  return { kind, why, details: { retryable, sent: !/denied|unreachable|sign-in|bot-check/.test(kind) } };
}

/** A host or its address may have come from a variable. */
function withoutUrls(text: string): string {
  return text.replace(/\S*(:\/\/|[\w\]]:\d)\S* ?/g, "").trim();
}

/** Node's `fetch` says only "fetch failed". The reason is among the causes, or in one error for each address tried. */
function wordsOf(thrown: unknown, depth = 4): unknown[] {
  if (!thrown || !depth) return [];
  const { code, cause, errors } = Object(thrown);
  return [messageOf(thrown), textOf(code), ...[cause, ...listOf(errors)].flatMap((inner) => wordsOf(inner, depth - 1))];
}

/** Whether Node went straight to a host, where the environment names a proxy. Deno's errors have no `code`. */
function skippedProxy(thrown: unknown, url: string | URL): boolean {
  return /^(E|UND_ERR_CONNECT)(?!RR_)/.test(Object(thrown).cause?.code) && !isLoopback(new URL(url).hostname) &&
    !usesProxy() && hasProxyVariable();
}

export function failureOf(thrown: unknown, redactor?: Redactor, url?: string | URL): Failure {
  if (thrown === SILENT) return failure("silent", "it sent nothing for too long");
  if (thrown === TOO_LARGE) return failure("too-large", "its response is too large");
  if (thrown === NOT_UTF8) return failure("not-utf8", "its response is not UTF-8");
  const said = wordsOf(thrown).filter(Boolean).join(": ");
  const text = withoutUrls(`${Object(thrown).name} ${said}`);
  const [, kind = "broken", why = "the connection broke"] = CAUSES.find(([pattern]) => pattern.test(text)) ?? [];
  if (kind === "unreachable" && url && skippedProxy(thrown, url)) return failure(kind, why.split(";")[0] + PROXY_FIX);
  return failure(kind, kind === "broken" && redactor ? `${why} (${quote(withoutUrls(redactor.redact(said)))})` : why);
}

const SIGN_IN_PATH = /\/(log-?[io]n|sign[-_]?in|auth|authorize|oauth2?|sso|saml2?)\b(?!-)/i;
/** OAuth's and SAML's own parameters. */
const SIGN_IN_QUERY = /[?&](client_id|SAMLRequest)=/;
/** How Cloudflare, Vercel and AWS WAF mark a challenge, whose status may be 403, 429, 405 or even 202. */
const CHALLENGE_HEADERS = ["cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action"];

/** A server that has moved keeps the end of its path, and its query. A sign-in page has only its own. */
function isSignIn(asked: URL, { pathname, search }: URL): boolean {
  const looksLikeIt = (path: string, query: string): boolean => SIGN_IN_PATH.test(path) || SIGN_IN_QUERY.test(query);
  const hasMoved = asked.pathname !== "/" && pathname.endsWith(asked.pathname);
  return looksLikeIt(pathname, search) && !looksLikeIt(asked.pathname, asked.search) && !hasMoved &&
    !/\.json$/.test(pathname);
}

interface Answered {
  status: number;
  headers: Headers;
  /** Where it came from, after any redirects that were followed. */
  url: URL;
  /** Where it redirects to, and the same fit to show. */
  target?: URL;
  redirect?: string;
}

/** The failure, if a gateway kept a request from its server. */
export function gateOf(asked: URL, answered: Answered): Failure | undefined {
  const { status, headers, url, target, redirect = "another address" } = answered;
  if (status === 407) return failure("unreachable", "the proxy wants a password; put it in HTTP_PROXY's URL");
  if (status !== 200 && CHALLENGE_HEADERS.some((name) => /challenge|captcha/.test(headers.get(name) ?? ""))) {
    const why = "its host answered with a bot check, which only a browser can pass; its owner must exempt this address";
    return failure("bot-check", why);
  }
  const page = target ?? (headers.get("content-type")?.includes("html") && url);
  if (!page || !isSignIn(asked, page)) return undefined;
  return failure(
    "sign-in",
    `it redirects to ${redirect}, a sign-in page, so its gateway got no credentials it accepts`,
  );
}
