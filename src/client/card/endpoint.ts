import { httpUrl } from "../../http/url.ts";
import { isLoopback, isWildcard } from "../../http/host.ts";
import type { AgentInterface } from "../../protocol/card.ts";
import { DEFAULT_WIRE, isFuture, type Wire, wireFor } from "../../protocol/dialects/calling/wire.ts";
import { quote } from "../../lib/quote.ts";
import { RemoteError } from "../errors.ts";
import { cardPrefix, type FoundCard } from "./find_card.ts";
import type { Http } from "../transport/http.ts";
import type { AgentConfig } from "../transport/agent_config.ts";

/** Where and how to call an agent. */
export interface AgentEndpoint {
  wire: Wire;
  /** Absent where the config sets `url`, which is expanded at each request. */
  url?: URL;
  /** The address, safe to display. */
  display: string;
  /** The address on the card, if it was empty or internal and the card's own origin is used in its place. */
  corrected?: string;
}

/** A URL or a path. A bare word must look like a path, or a placeholder such as `YOUR_URL` would pass for one. */
const ADDRESS = /^([Hh][Tt]{2}[Pp][Ss]?:\/\/[^/{}$]+(\/|$)|\.{0,2}\/|[a-z\d][\w-]*(\/|$)|$)/;

/** Whether the card names an address that works only on the agent's own host, such as `0.0.0.0`. */
function isInternalAddress(url: URL, card: URL): boolean {
  return isWildcard(url.hostname) ||
    (isLoopback(url.hostname) && (!isLoopback(card.hostname) || url.port === card.port)) ||
    (url.hostname === card.hostname && url.protocol === "http:" && card.protocol === "https:");
}

/** A card tends to repeat the address that it was fetched from, so one that came from the environment is not shown. */
function displayAddress(config: AgentConfig, url: URL, configured: URL): string {
  const { card } = config.agent;
  return url.hostname === configured.hostname && !card.toLowerCase().includes(configured.host)
    ? `the endpoint of ${card}`
    : config.inErrors.redact(url.origin + url.pathname);
}

/**
 * The path that reaches an internal address from here. A gateway that serves the card under a prefix serves the endpoint
 * under it too. The agent's own path may already repeat the prefix, or the end of it.
 */
function outsidePath(named: URL, card: URL): string {
  const own = named.pathname;
  const knowsItsHost = named.hostname === card.hostname && !isLoopback(named.hostname) && !isWildcard(named.hostname);
  const hasNoGateway = named.port !== "" && named.port === card.port && own !== "/";
  if (knowsItsHost || hasNoGateway) return own;
  const segments = cardPrefix(card).split("/").slice(1);
  let missing = "";
  while (segments.length && !`${own}/`.startsWith(`/${segments.join("/")}/`)) {
    const first = segments.shift();
    missing += `/${first}`;
  }
  return missing + own;
}

function repair(named: URL, card: URL): URL {
  const path = outsidePath(named, card);
  // A gateway may route by the query too, as AgentCore does by `qualifier`.
  const search = named.search || (path === named.pathname ? "" : card.search);
  return new URL(card.origin + path + search);
}

function resolve(http: Http, cardUrl: URL, { url: written }: AgentInterface, wire: Wire): AgentEndpoint {
  const named = ADDRESS.test(written) && httpUrl(written || "/", cardUrl);
  if (!named) {
    const reason = `the card's endpoint ${http.config.quote(written)} is not an HTTP URL or a path`;
    throw new RemoteError("ENDPOINT_INVALID", `${reason}; set "url" in the agent's config`);
  }
  const moved = named.origin !== cardUrl.origin && isInternalAddress(named, cardUrl);
  const url = moved ? repair(named, cardUrl) : named;
  http.checkDestination("the card's endpoint is at", cardUrl, url, true);
  return {
    wire,
    url,
    display: displayAddress(http.config, url, http.cardUrl),
    corrected: moved || !written ? written : undefined,
  };
}

/** The card's best interface that we can speak and may use. If there is none, throws what is wrong with the best. */
export function chooseEndpoint(http: Http, { card, url: cardUrl }: FoundCard): AgentEndpoint {
  const { config } = http;
  const offers = card.interfaces.flatMap((entry) => {
    const wire = wireFor(entry);
    return wire ? [{ entry, wire }] : [];
  });
  const { url } = config.agent;
  // A version newer than ours goes last, and before it 0.3 over HTTP+JSON, which drops file names and parts' metadata.
  const rank = ({ entry, wire }: { entry: AgentInterface; wire: Wire }): number => {
    if (isFuture(entry)) return 2;
    return !url && wire.dialect === "0.3" && wire.binding === "HTTP+JSON" ? 1 : 0;
  };
  offers.sort((a, b) => rank(a) - rank(b));

  if (url) {
    const { pathname } = config.url(url, "url");
    // The same path behind another host tells which of the card's interfaces the config means.
    const offer = offers.find(({ entry }) => httpUrl(entry.url, cardUrl)?.pathname === pathname) ?? offers[0];
    return { wire: offer?.wire ?? DEFAULT_WIRE, display: url };
  }

  let failure: unknown;
  for (const { entry, wire } of offers) {
    try {
      return resolve(http, cardUrl, entry, wire);
    } catch (error) {
      failure ??= error;
    }
  }
  const bindings = quote([...new Set(card.interfaces.map((entry) => entry.binding))].join(", "));
  throw failure ?? new RemoteError(
    "NO_USABLE_INTERFACE",
    `the card offers only ${bindings}, not A2A over JSON-RPC or HTTP+JSON; ` +
      'set "url" if it has such an endpoint, or list an MCP server under "mcpServers"',
  );
}
