// Keeps cards between toolkits, as their `Cache-Control` and `ETag` say (RFC 9111).
import type { Fetch } from "../../http/fetch.ts";
import { type Outgoing, Reply, request } from "../../http/request.ts";
import { LruMap } from "../../lib/lru_map.ts";
import { memoryDefault } from "../../platform/memory.ts";

const MAX_FRESH_SECONDS = 3600;
/** The characters that one cache holds. */
const MAX_SIZE = /* @__PURE__ */ memoryDefault({ usually: 8, onWorkers: 2 });
/** Besides the card, the answers on the way to it that say where it is not. */
const KEPT_STATUSES = [200, 301, 308, 404, 410];

interface CachedResponse {
  status: number;
  /** In lower case. */
  headers: Record<string, string>;
  body: string;
  freshUntil: number;
}

/** One for each `fetch`, since two of them may reach different servers, or add different credentials. */
const caches = /* @__PURE__ */ new WeakMap<Fetch, LruMap<CachedResponse>>();

/** How long a response may be used without asking again. */
function freshMs({ "cache-control": control = "", age }: CachedResponse["headers"]): number {
  const seconds = /no-cache/i.test(control) ? 0 : Number(/\bmax-age="?(\d+)/i.exec(control)?.[1] ?? 0);
  return Math.min(seconds - (Number(age) || 0), MAX_FRESH_SECONDS) * 1000;
}

/** A response that is personal though we sent no credentials owes that to ones we cannot see, such as a cookie. */
function mayKeep(
  { "cache-control": control = "", vary = "" }: CachedResponse["headers"],
  hasCredentials: boolean,
): boolean {
  if (/no-store/i.test(control) || vary.includes("*")) return false;
  return hasCredentials || !/private|cookie|authorization/i.test(control + vary);
}

/** The requests of one search for a card. Nothing is kept unless the search succeeds. */
export class CardRequests {
  readonly #cache: LruMap<CachedResponse>;
  readonly #reload?: boolean;
  readonly #answered = new Map<string, CachedResponse>();
  /** That of the latest response. */
  #freshUntil = 0;

  /** With `reload`, the server is asked however fresh the card is. */
  constructor(fetch: Fetch = globalThis.fetch, reload?: boolean) {
    this.#cache = caches.get(fetch) ?? new LruMap(MAX_SIZE, (kept, key) => key.length + JSON.stringify(kept).length);
    caches.set(fetch, this.#cache);
    this.#reload = reload;
  }

  async request(url: URL, outgoing: Outgoing, hasCredentials: boolean): Promise<Reply> {
    // Every header is in the key, so a card goes only to those who send the same credentials.
    const key = JSON.stringify([url, outgoing.headers]);
    let kept = this.#cache.get(key);
    if (!kept || this.#reload || kept.freshUntil <= Date.now()) {
      const etag = kept?.status === 200 && kept.headers.etag;
      const headers = { ...outgoing.headers, ...etag && { "if-none-match": etag } };
      // Forgotten first, so that if a host's CORS refuses `If-None-Match`, the next attempt goes without.
      this.#cache.delete(key);
      const reply = await request(url, { ...outgoing, headers });
      const unchanged = etag && reply.status === 304 ? kept : undefined;
      if (!unchanged && !KEPT_STATUSES.includes(reply.status)) return reply;
      const body = await reply.text();
      const given = { ...unchanged?.headers, age: "0", ...Object.fromEntries(reply.headers) };
      kept = { status: reply.status, body, ...unchanged, headers: given, freshUntil: Date.now() + freshMs(given) };
      if (mayKeep(given, hasCredentials)) this.#answered.set(key, kept);
    }
    this.#freshUntil = kept.freshUntil;
    return new Reply(new Response(kept.body, kept), url, outgoing);
  }

  /** Keeps the card that came last, and gives when it expires. An answer before it that names no time lasts as long. */
  keep(): number {
    const freshUntil = this.#freshUntil;
    for (const [key, kept] of this.#answered) {
      const hasOwnTime = kept.status === 200 || kept.headers["cache-control"];
      this.#cache.set(key, hasOwnTime ? kept : { ...kept, freshUntil });
    }
    return freshUntil;
  }
}
