// Explains what the parsers ignore or drop in one entry. It is a separate file so that a bundle can leave it out.
// No message quotes a value, which may be a secret.
import { isObject, type JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { type Agent, AGENT_KEYS, OAUTH_KEYS } from "./agent.ts";
import { closest } from "./closest.ts";
import { HARMLESS, type Keys, readScalar, unclearRestriction, withSwitches } from "./keys.ts";

/** Called with a mistake at one key of one object. */
export type OnMistake = (holder: JsonObject, key: string, message: string) => void;

/** Why an entry is dropped, and the key to blame if there is one. */
export interface Dropped {
  reason: string;
  key?: string;
}

/** A shorter timeout was probably copied from a client that counts seconds. */
const LIKELY_SECONDS_BELOW = 1000;
/** These come along with text copied from a web page, and turn a correct token into a 401. */
const PASTED_SPACE = /[\u00A0\u200B\u202F\uFEFF]/;
/** How a path starts: a drive, a share, a dot, "~" or a variable, and then a backslash or what JSON made of one. */
const PATH_START = /^([\w-]+=)?(\\|([a-z]:|\.\.?|~|%\w+%|\$\{[^}]*\})[\\/\b\f\n\r\t])/i;
/** The keys that may hold a path. */
const PATH_KEYS = /^(command|args|cwd|env|environment|headers|tokenCommand)$/;

/** JSON reads the `\t` and `\n` of `c:\temp\notes` as a tab and a line feed. A script or a PEM key has them by right. */
function hasLostBackslash(text: unknown): boolean {
  return typeof text === "string" && /[\b\f\n\r\t]\S/.test(text) && (PATH_START.test(text) || !text.includes(" "));
}

function checkMembers(map: JsonObject, key: string, report: OnMistake): void {
  for (const name of Object.keys(map)) {
    if (map[name] === undefined) continue;
    const text = readScalar(map[name]);
    if (text === undefined) report(map, name, `${quote(name)} in "${key}" is ignored: it must be a string`);
    else if (PASTED_SPACE.test(text)) {
      report(map, name, `${quote(name)} in "${key}" has a no-break or zero-width space; type the value again`);
    }
  }
}

/** What is wrong with a key that is unknown or unreadable, as the words after its name. */
function faultOf(key: string, keys: Keys): string {
  const all = withSwitches(keys);
  if (Object.hasOwn(all, key)) return `: it must be ${all[key].expected}`;
  const meant = closest(key, Object.keys(all));
  return meant
    ? `; did you mean "${meant}"?`
    : `; the keys that Callcard reads here are ${Object.keys(keys).join(", ")}`;
}

/** Reports each key that is unknown, unreadable or suspect, apart from `explained`. */
export function checkEntry(entry: JsonObject, keys: Keys, report: OnMistake, explained?: string): void {
  const all = withSwitches(keys);
  for (const [key, value] of Object.entries(entry)) {
    if (key === explained || value == null || HARMLESS.test(key)) continue;
    const read = Object.hasOwn(all, key) ? all[key].read(value) : undefined;
    if (read === undefined) {
      report(entry, key, `${quote(key)} is ignored${faultOf(key, keys)}`);
      continue;
    }
    if (isObject(value) && key !== "oauth") checkMembers(value, key, report);
    if (key === "timeout" && typeof read === "number" && read < LIKELY_SECONDS_BELOW) {
      report(entry, key, `"timeout" is only ${read} ms; if you meant seconds, write ${Math.round(read * 1000)}`);
    }
    if (PATH_KEYS.test(key) && (isObject(value) ? Object.values(value) : [value].flat()).some(hasLostBackslash)) {
      report(entry, key, `"${key}" has a path in which a backslash became a control character; write each one as \\\\`);
    }
  }
}

export function whyUnclear(entry: JsonObject, keys: Keys): Dropped | undefined {
  const key = unclearRestriction(entry, keys);
  if (!key) return undefined;
  return { key, reason: `${quote(key)} may turn something off, but cannot be read${faultOf(key, keys)}` };
}

export function whyNoAgent(entry: JsonObject): Dropped {
  const unclear = "card" in entry && whyUnclear(entry, AGENT_KEYS);
  if (unclear) return unclear;
  if ("card" in entry) return { key: "card", reason: `"card" must be a string: the URL of the agent or of its card` };
  if ("command" in entry) return { reason: 'it has no "card"; an MCP server belongs under "mcpServers"' };
  const keys = Object.keys(entry);
  const key = keys.find((key) => closest(key, ["card"])) ?? keys.find((key) => /card|ur[il]|endpoint/i.test(key));
  if (key) return { key, reason: `it has no "card"; did you mean "card" where it says ${quote(key)}?` };
  return { reason: 'it has no "card"; add the URL of the agent or of its card' };
}

export function checkAgent(entry: JsonObject, read: Agent | Dropped, report: OnMistake): void {
  checkEntry(entry, AGENT_KEYS, report, "reason" in read ? read.key : undefined);
  if (isObject(entry.oauth)) checkEntry(entry.oauth, OAUTH_KEYS, report);
  if ((entry.answers ?? "person") !== "person") {
    report(entry, "answers", '"answers" is read as "person", which is its only value; write that, or remove the key');
  }
  if (entry.tokenCommand && AGENT_KEYS.oauth.read(entry.oauth)?.tokenUrl) {
    report(entry, "tokenCommand", '"tokenCommand" is ignored, since "oauth" gives the token; remove one of them');
  }
}
