import { isPrivate } from "./host.ts";

/** The URL if it is one that `fetch` takes in every runtime, which rules out a user name or password in it. */
export function httpUrl(text: string, base?: URL): URL | undefined {
  try {
    const url = new URL(text, base);
    return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
  } catch {
    return undefined;
  }
}

/** The URL, if nobody on the internet could read or change what is sent there. */
export function secureUrl(text: unknown): URL | undefined {
  const url = httpUrl(String(text));
  return url && (url.protocol === "https:" || isPrivate(url.hostname)) ? url : undefined;
}

/** A URL or URL template without its user name and password, for use in a message. */
export function withoutUserInfo(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//");
}

/** A URL or URL template without its query and fragment, which may hold a key, for use in a message. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}
