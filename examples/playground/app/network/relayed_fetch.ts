import { CallcardError, type Fetch } from "@callcard/a2a";
import { KEY_HEADER, RELAY_PATH, type RelayedRequest, REQUEST_HEADER, RESPONSE_HEADER } from "../../relay_format.ts";

export const STATUSES_WITHOUT_BODY = [204, 205, 304];
/** How long an entry that is no longer loaded has to cancel its task. */
const LINGER_MS = 5000;

/** A `fetch` that goes through the playground's own server, to these origins alone, until `signal` aborts. */
export async function relayedFetch(origins: string[], signal: AbortSignal): Promise<Fetch> {
  const path = RELAY_PATH + crypto.randomUUID();
  const key = { [KEY_HEADER]: document.querySelector<HTMLMetaElement>('meta[name="relay-key"]')!.content };
  await fetch(path, { method: "PUT", headers: key, body: JSON.stringify(origins) });
  const forget = (): Promise<unknown> => fetch(path, { method: "DELETE", headers: key }).catch(() => {});
  signal.addEventListener("abort", () => setTimeout(forget, LINGER_MS));

  return async (url, { method = "GET", headers, body, signal } = {}) => {
    const request: RelayedRequest = { url: String(url), method, headers: [...new Headers(headers)] };
    const response = await fetch(path, {
      method: "POST",
      headers: { ...key, [REQUEST_HEADER]: encodeURIComponent(JSON.stringify(request)) },
      body,
      signal,
    });
    const head = response.headers.get(RESPONSE_HEADER);
    if (!head) {
      throw new CallcardError("NOT_RELAYED", `The playground's server cannot call it: ${await response.text()}`);
    }
    const init = JSON.parse(decodeURIComponent(head));
    return new Response(STATUSES_WITHOUT_BODY.includes(init.status) ? null : response.body, init);
  };
}
