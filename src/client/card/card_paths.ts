// Where, under a configured URL, an agent's card may be.
import { quote } from "../../lib/quote.ts";
import type { Destination } from "../transport/network.ts";

/** One address to try. */
export interface CardAddress extends Destination {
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

/** The addresses to try, in order. A path that does not look like a card's may be a prefix or the card itself. */
export function cardAddresses(template: string, url: URL): CardAddress[] {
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
