import { messageOf } from "../../lib/errors.ts";
import { quoteLongNumbers, tryParse } from "../../lib/json.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { readCard } from "../../protocol/dialects/calling/read_card.ts";
import { CARD_HEADERS } from "../../protocol/dialects/calling/request.ts";
import { cardAddresses } from "./card_paths.ts";
import type { Deadline } from "../transport/deadline.ts";
import { codeOf, RemoteError, reworded } from "../errors.ts";
import type { FinalResponse, Http } from "../transport/http.ts";
import { type Destination, readBody } from "../transport/network.ts";
import { checkNotSameZone, isHtml, statusError } from "../transport/status_error.ts";
import { isRetryable, retry } from "../transport/retry.ts";

/** A card, and the URL that served it. */
export interface FoundCard {
  card: AgentCard;
  url: URL;
}

const RETRIES = 2;
/** Failures that say something about one path, and nothing about the next. A 404 without CORS headers is `BLOCKED`. */
const TRY_NEXT = /^(CARD_|UNAUTHENTICATED|FORBIDDEN|HTTP_ERROR|BLOCKED|REDIRECT_REFUSED|LOGIN_REQUIRED)/;

/** The card at one address, or `undefined` if nothing is there. */
async function fetchCard(http: Http, address: Destination, deadline: Deadline): Promise<FoundCard | undefined> {
  const { displayUrl } = address;
  const get = (extra?: Record<string, string>): Promise<FinalResponse> => {
    const headers = { accept: "application/json", ...extra };
    return http.send({ url: address.url, method: "GET", headers }, displayUrl, deadline, { isPublic: true });
  };
  // The version header makes a browser send a preflight, which a static host does not answer.
  const { response, url } = await get(CARD_HEADERS).catch((error) => {
    if (codeOf(error) !== "BLOCKED") throw error;
    return get();
  });
  const body = await readBody(http.config, address, response, "cardBytes", deadline.signal);
  checkNotSameZone(displayUrl, response.status, body);
  if ([404, 405, 410].includes(response.status)) return undefined;
  if (!response.ok) throw statusError(http.config, displayUrl, response, body);
  const json = parseCard(body);
  const card = readCard(json);
  if (card) return { card, url };
  let what = "JSON of another kind";
  if (json === undefined) what = isHtml(body) ? "an HTML page" : "not valid JSON in UTF-8";
  throw new RemoteError("CARD_INVALID", `${displayUrl} is ${what}, not an agent card; set "card" to the card's URL`);
}

/** A bound in a skill's schema must stay a number, and is often the largest 64-bit one, which no call will miss. */
function parseCard(body: string): unknown {
  const json = tryParse(body);
  const quoted = quoteLongNumbers(body);
  if (json === undefined || quoted === body) return json;
  return JSON.parse(quoted.replace(/("(?:exclusiveM|m)(?:in|ax)[a-zA-Z]+"\s*:\s*)"(-?\d{16}\d*)"/g, "$1$2"));
}

/** Whether the error's message ends in the command to log in, which is meant to be copied. */
function endsInCommand(error: unknown, { config: { agent, id, credentials } }: Http): boolean {
  const code = codeOf(error);
  const isRefusal = code === "UNAUTHENTICATED" || code === "FORBIDDEN";
  return code === "LOGIN_REQUIRED" || (isRefusal && !!credentials?.advice?.(agent, id));
}

export async function findCard(http: Http, deadline: Deadline): Promise<FoundCard> {
  const addresses = cardAddresses(http.config.agent.card, http.cardUrl);
  const failures: unknown[] = [];
  for (const address of addresses) {
    try {
      const retries = address.isGuess && failures.some(isRetryable) ? 0 : RETRIES;
      const found = await retry(deadline, retries, isRetryable, () => fetchCard(http, address, deadline));
      if (!found) continue;
      http.config.card = found.card;
      return found;
    } catch (error) {
      const code = codeOf(error);
      if (addresses.length === 1 || !TRY_NEXT.test(code)) throw error;
      // A page that is no card, at a path that we only guessed, says nothing about the configured URL.
      if (!address.isGuess || code !== "CARD_INVALID") failures.push(error);
    }
  }
  const tried = addresses.map((address) => address.displayUrl).join(", ");
  if (!failures.length) {
    throw new RemoteError("CARD_NOT_FOUND", `there is no agent card at ${tried}; set "card" to the card's URL`);
  }
  // A refusal or an outage may have hidden the card, whereas many sites answer every other path with a page.
  const failure = failures.find((error) => codeOf(error) !== "CARD_INVALID") ?? failures[0];
  if (endsInCommand(failure, http)) throw failure;
  const error = reworded(failure, `${messageOf(failure)} (tried ${tried})`);
  error.retryable = failures.some(isRetryable);
  throw error;
}
