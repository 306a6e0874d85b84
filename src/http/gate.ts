// What a company's gateway answers in a server's place: a redirect to its sign-in page, or a check for a browser.
import { type Failure, failure } from "./failure.ts";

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
