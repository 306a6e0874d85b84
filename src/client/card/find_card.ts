// Where, under a configured URL, an agent's card may be, and the search for it.
import type { CallcardError } from "../../lib/errors.ts";
import { quoteLongNumbers, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { Reply } from "../../http/request.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { readCard } from "../../protocol/dialects/calling/read_card.ts";
import { CARD_HEADERS } from "../../protocol/dialects/calling/request.ts";
import { codeOf, isRetryable, RemoteError } from "../errors.ts";
import { isHtml, statusError } from "../transport/agent_response.ts";
import { type Http, retrying, type SendContext } from "../transport/http.ts";
import { CardRequests } from "./card_cache.ts";

/** A card, and the URL that served it. */
export interface FoundCard {
  card: AgentCard;
  url: URL;
  /** Until when it may be used without asking again. */
  freshUntil: number;
}

interface CardAddress {
  url: URL;
  /** As it was configured, never expanded, in quotes. */
  displayUrl: string;
  /** Set for a path that only one host or framework uses. */
  isGuess?: boolean;
}

/** A pattern for the end of a URL's path, and what to put in its place. It also fits a URL that has a query. */
type Rewrite = [end: RegExp, replacement: string];

const PATH_END = /(\/\.well-known)?\/?(?=[?#]|$)/;
const WELL_KNOWN: Rewrite[] = [[PATH_END, "/.well-known/agent-card.json"], [PATH_END, "/.well-known/agent.json"]];
const GUESSES: Rewrite[] = [
  // Vertex AI Agent Engine.
  [PATH_END, "/v1/card"],
  // Azure AI Foundry.
  [PATH_END, "/agentCard/v1.0"],
  // Mastra, whose endpoint is /api/a2a/<id>.
  [/\/a2a\/([^/?#]+)\/?(?=[?#]|$)/, "/.well-known/$1/agent-card.json"],
];
/** Mastra's folder for one agent. */
const IN_FOLDER: Rewrite = [/(\/\.well-known\/[^/?#]+)\/?(?=[?#]|$)/, "$1/agent-card.json"];
const HOSTED_CARD = /\/(v1\/card|agentCard\/v[\d.]+)\/?$/;

const RETRIES = 2;
/** Failures that say something about one path, and nothing about the next. A 404 without CORS headers is `BLOCKED`. */
const TRY_NEXT = /^(CARD_|UNAUTHENTICATED|FORBIDDEN|HTTP_ERROR|BLOCKED|REDIRECT_REFUSED|LOGIN_REQUIRED)/;

/** The addresses to try, in order. A path that does not look like a card's may be a prefix or the card itself. */
function cardAddresses(template: string, url: URL): CardAddress[] {
  const { pathname } = url;
  const rewritten = (rewrites: Rewrite[], isGuess: boolean): CardAddress[] =>
    rewrites.filter(([end]) => end.test(pathname)).map(([end, replacement]) => {
      const changed = new URL(url);
      changed.pathname = pathname.replace(end, replacement);
      return { url: changed, displayUrl: quote(template.replace(end, replacement)), isGuess };
    });

  const asWritten = { url, displayUrl: quote(template) };
  if (/\.json$/i.test(pathname)) return [asWritten];
  if (/\/\.well-known\/./i.test(pathname)) return [asWritten, ...rewritten([IN_FOLDER], true)];
  const known = rewritten(WELL_KNOWN, false);
  if (pathname === "/") return known;
  return [...known, asWritten, ...HOSTED_CARD.test(pathname) ? [] : rewritten(GUESSES, true)];
}

/** The path under which a card was found, with no final slash. Empty where the card's URL does not show one. */
export function cardPrefix({ pathname }: URL): string {
  const cardPart = /\/\.well-known\//i.exec(pathname) ?? HOSTED_CARD.exec(pathname);
  return pathname.slice(0, cardPart?.index ?? 0);
}

const QUOTED_BOUND = /("(?:exclusiveM|m)(?:in|ax)(?:imum|Length|Items|Properties|Contains)"\s*:\s*)"(-?[1-9]\d{15,})"/g;

/** A bound in a skill's schema must stay a number, and is often the largest 64-bit one, which no call will miss. */
function parseCard(body: string): unknown {
  const json = tryParse(body);
  const quoted = quoteLongNumbers(body);
  if (json === undefined || quoted === body) return json;
  return JSON.parse(quoted.replace(QUOTED_BOUND, "$1$2"));
}

/** The card at one address, or `undefined` if nothing is there. */
async function fetchCard(
  http: Http,
  address: CardAddress,
  context: SendContext & { cardRequests: CardRequests },
): Promise<FoundCard | undefined> {
  const { url, displayUrl } = address;
  const get = (extra?: Record<string, string>): Promise<Reply> => {
    const headers = { accept: "application/json", ...extra };
    return http.send({ url, method: "GET", headers }, displayUrl, context);
  };
  // The version header makes a browser send a preflight, which a static host does not answer.
  const reply = await get(CARD_HEADERS).catch((error) => {
    if (codeOf(error) !== "BLOCKED") throw error;
    return get();
  });
  const body = await reply.text();
  if (!reply.ok) {
    const failure = statusError(context.config, displayUrl, reply, body);
    if (failure.code === "HTTP_ERROR" && [404, 405, 410].includes(reply.status)) return undefined;
    throw failure;
  }
  const json = parseCard(body);
  const card = readCard(json);
  if (card) return { card, url: reply.url, freshUntil: context.cardRequests.keep() };
  if (isHtml(body) && reply.url.origin !== url.origin) {
    const fix = 'if that is a sign-in page, check "headers" or "oauth"';
    throw new RemoteError("CARD_INVALID", `${displayUrl} redirects to an HTML page, not an agent card; ${fix}`);
  }
  let what = "JSON of another kind";
  if (json === undefined) what = isHtml(body) ? "an HTML page" : "not valid JSON in UTF-8";
  throw new RemoteError("CARD_INVALID", `${displayUrl} is ${what}, not an agent card; set "card" to the card's URL`);
}

/** With `reload`, the agent is asked even if its card is cached and fresh. */
export async function findCard(http: Http, call: SendContext, reload?: boolean): Promise<FoundCard> {
  const { agent, id, credentials, fetch } = call.config;
  const context = { ...call, cardRequests: new CardRequests(fetch, reload) };
  const addresses = cardAddresses(agent.card, http.cardUrl);
  const failures: CallcardError[] = [];
  for (const address of addresses) {
    try {
      const retries = address.isGuess && failures.some(isRetryable) ? 0 : RETRIES;
      const found = await retrying(context, retries, isRetryable, () => fetchCard(http, address, context));
      if (found) return found;
    } catch (error) {
      const code = codeOf(error);
      if (addresses.length === 1 || !TRY_NEXT.test(code)) throw error;
      // A page that is no card, at a path that we only guessed, says nothing about the configured URL.
      if (!address.isGuess || code !== "CARD_INVALID") failures.push(error as CallcardError);
    }
  }
  const tried = addresses.map((address) => address.displayUrl).join(", ");
  // A refusal or an outage may have hidden the card, whereas many sites answer every other path with a page.
  const failure = failures.find(({ code }) => code !== "CARD_INVALID") ?? failures[0];
  if (!failure) {
    throw new RemoteError("CARD_NOT_FOUND", `there is no agent card at ${tried}; set "card" to the card's URL`);
  }
  // The command to log in is meant to be copied, so nothing may follow it.
  const isRefusal = failure.status === 401 || failure.status === 403;
  if (failure.code === "LOGIN_REQUIRED" || (isRefusal && credentials?.advice?.(agent, id))) throw failure;
  failure.message += ` (tried ${tried})`;
  failure.retryable = failures.some(isRetryable);
  throw failure;
}
