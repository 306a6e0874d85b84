import { isObject, type JsonObject } from "../lib/json.ts";
import type { Agent, AgentOAuth } from "./agent.ts";
import { byCodePoint, offSwitch, unclearRestriction } from "./entries.ts";
import {
  oneOf,
  type Readers,
  readFields,
  readHeaders,
  readMilliseconds,
  readScalar,
  readString,
  readStrings,
  readTextMap,
} from "./values.ts";

export function readScope(value: unknown): string | undefined {
  return readStrings(value)?.join(" ");
}

export const OAUTH_READERS: Readers<AgentOAuth> = {
  tokenUrl: readString,
  clientId: readScalar,
  clientSecret: readScalar,
  scope: readScope,
  audience: readString,
  resource: readString,
  params: readTextMap,
};

export function readOAuth(value: unknown): Agent["oauth"] {
  if (!isObject(value)) return undefined;
  const oauth = readFields(value, OAUTH_READERS);
  const isClient = oauth.tokenUrl && oauth.clientId && oauth.clientSecret;
  // Client credentials with a key missing or misspelt must not pass for a login.
  const isLogin = !Object.keys(value).some((key) => /secret|token/i.test(key));
  return isClient || isLogin ? oauth as AgentOAuth : undefined;
}

/** A program and its arguments, which keep their spaces. */
export function readTokenCommand(value: unknown): string[] | undefined {
  const words = Array.isArray(value) ? value.map(readScalar) : [];
  return words[0] && words.every((word) => word !== undefined) ? words : undefined;
}

export const readToolsMode = oneOf("each", "one");
export const readPieces = oneOf("join", "last");

/** This key guards approvals, so a value that is misspelt turns it on all the same. */
function readAnswers(value: unknown): Agent["answers"] {
  return value === null ? undefined : "person";
}

export const AGENT_READERS: Readers<Agent> = {
  card: readString,
  headers: readHeaders,
  timeout: readMilliseconds,
  pollEvery: readMilliseconds,
  url: readString,
  prefix: readString,
  allowOrigins: readStrings,
  skills: readStrings,
  tools: readToolsMode,
  answers: readAnswers,
  pieces: readPieces,
  extensions: readStrings,
  oauth: readOAuth,
  tokenCommand: readTokenCommand,
};

export function readAgent(entry: JsonObject): Agent | undefined {
  const fields = readFields(entry, AGENT_READERS);
  return fields.card && !unclearRestriction(entry, AGENT_READERS) ? fields as Agent : undefined;
}

/**
 * Turns an `agents` block into a descriptor for each entry that is on, sorted by key. It reads neither the network nor
 * the environment, and never throws: an entry without a `card` is left out. `parseConfig` says what was left out, and why.
 *
 * @example
 * ```ts
 * import { parseAgentsConfig } from "@callcard/a2a";
 *
 * const agents = parseAgentsConfig({
 *   calc: { card: "http://calc.local/card.json", timeout: 5000 },
 *   old: { card: "http://old.local/card.json", disabled: true },
 * });
 * console.log(agents); // [{ card: "http://calc.local/card.json", timeout: 5000 }]
 * ```
 */
export function parseAgentsConfig(block: unknown): Agent[] {
  if (!isObject(block)) return [];
  return Object.keys(block).sort(byCodePoint).flatMap((id) => {
    const entry = block[id];
    return isObject(entry) && !offSwitch(entry) ? readAgent(entry) ?? [] : [];
  });
}
