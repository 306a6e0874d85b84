// Explains what the parsers ignore or drop in one entry. It is a separate file so that a bundle can leave it out.
// No message quotes a value, which may be a secret.
import { isObject, type JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { closest } from "./closest.ts";
import { HARMLESS, type Reader, unclearRestriction, withSwitches } from "./entries.ts";
import type { McpServerConfig } from "./mcp_server.ts";
import {
  AGENT_READERS,
  OAUTH_READERS,
  readOAuth,
  readPieces,
  readScope,
  readTokenCommand,
  readToolsMode,
} from "./parse_agents_config.ts";
import {
  fatalKey,
  looksLikeServer,
  readArguments,
  readCommand,
  readTransport,
  SERVER_READERS,
} from "./parse_mcp_config.ts";
import { readBoolean, readHeaders, readMilliseconds, readScalar, readStrings, readTextMap } from "./values.ts";

/** Called with a mistake at one key of one object. */
export type OnMistake = (holder: JsonObject, key: string, message: string) => void;

/** A shorter timeout was probably copied from a client that counts seconds. */
const LIKELY_SECONDS_BELOW = 1000;
/** These come along with text copied from a web page, and turn a correct token into a 401. */
const PASTED_SPACE = /[\u00A0\u200B\u202F\uFEFF]/;
/** How a path starts: a drive, a share, a dot, "~" or a variable, and then a backslash or what JSON made of one. */
const PATH_START = /^([\w-]+=)?(\\|([a-z]:|\.\.?|~|%\w+%|\$\{[^}]*\})[\\/\b\f\n\r\t])/i;

function expected(reader: Reader): string {
  switch (reader) {
    case readBoolean:
      return "true or false";
    case readMilliseconds:
      return "a positive number of milliseconds with no unit or separator, such as 10000 for ten seconds";
    case readStrings:
    case readScope:
    case readArguments:
      return 'a list of strings, such as ["a", "b"]';
    case readCommand:
      return "a program, or a list of a program and its arguments";
    case readTextMap:
    case readHeaders:
      return 'an object such as { "Name": "value" }';
    case readOAuth:
      return 'an object with "tokenUrl", "clientId" and "clientSecret", or for a login with no URL or secret';
    case readTokenCommand:
      return 'a list of a program and its arguments, such as ["gcloud", "auth", "print-access-token"]';
    case readToolsMode:
      return '"each" or "one"; to keep only some skills, use "skills"';
    case readPieces:
      return '"join" or "last"';
    case readTransport:
      return '"stdio", "http" or "sse"';
    default:
      return "a string with something in it";
  }
}

function checkTimeout(entry: JsonObject, report: OnMistake): void {
  const ms = readMilliseconds(entry.timeout);
  if (!ms || ms >= LIKELY_SECONDS_BELOW) return;
  report(entry, "timeout", `"timeout" is only ${ms} ms; if you meant seconds, write ${Math.round(ms * 1000)}`);
}

/** JSON reads the `\t` and `\n` of `c:\temp\notes` as a tab and a line feed. A script or a PEM key has them by right. */
function hasLostBackslash(text: unknown): boolean {
  return typeof text === "string" && /[\b\f\n\r\t]\S/.test(text) && (PATH_START.test(text) || !text.includes(" "));
}

function checkPaths(entry: JsonObject, keys: string[], report: OnMistake): void {
  for (const key of keys) {
    const value = entry[key];
    if (!(isObject(value) ? Object.values(value) : [value].flat()).some(hasLostBackslash)) continue;
    report(entry, key, `"${key}" has a path in which a backslash became a control character; write each one as \\\\`);
  }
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
function faultOf(key: string, readers: Record<string, Reader>): string {
  const all = withSwitches(readers);
  if (Object.hasOwn(all, key)) return `: it must be ${expected(all[key])}`;
  const meant = closest(key, Object.keys(all));
  return meant
    ? `; did you mean "${meant}"?`
    : `; the keys that Callcard reads here are ${Object.keys(readers).join(", ")}`;
}

/** Reports each key that is unknown or unreadable, apart from `explained`. */
function checkKeys(entry: JsonObject, readers: Record<string, Reader>, report: OnMistake, explained?: string): void {
  const all = withSwitches(readers);
  for (const key of Object.keys(entry)) {
    const value = entry[key];
    if (key === explained || value === undefined || value === null || HARMLESS.test(key)) continue;
    if (!Object.hasOwn(all, key) || all[key](value) === undefined) {
      report(entry, key, `${quote(key)} is ignored${faultOf(key, readers)}`);
    } else if (isObject(value) && all[key] !== readOAuth) checkMembers(value, key, report);
  }
}

function whyUnclear(entry: JsonObject, readers: Record<string, Reader>): Dropped | undefined {
  const key = unclearRestriction(entry, readers);
  return key
    ? { key, reason: `${quote(key)} may turn something off, but cannot be read${faultOf(key, readers)}` }
    : undefined;
}

/** Why an entry is dropped, and the key to blame if there is one. */
export interface Dropped {
  reason: string;
  key?: string;
}

export function whyNoAgent(entry: unknown): Dropped {
  if (!isObject(entry)) return { reason: 'it must be an object such as { "card": "https://…" }' };
  const unclear = "card" in entry && whyUnclear(entry, AGENT_READERS);
  if (unclear) return unclear;
  if ("card" in entry) return { key: "card", reason: `"card" must be a string: the URL of the agent or of its card` };
  if ("command" in entry) return { reason: 'it has no "card"; an MCP server belongs under "mcpServers"' };
  const keys = Object.keys(entry);
  const key = keys.find((key) => closest(key, ["card"])) ?? keys.find((key) => /card|ur[il]|endpoint/i.test(key));
  if (key) return { key, reason: `it has no "card"; did you mean "card" where it says ${quote(key)}?` };
  return { reason: 'it has no "card"; add the URL of the agent or of its card' };
}

export function whyNoServer(entry: unknown): Dropped {
  if (!isObject(entry)) return { reason: 'it must be an object with a "command" or a "url"' };
  if ("card" in entry) return { key: "card", reason: 'it has a "card"; an A2A agent belongs under "agents"' };
  const key = fatalKey(entry);
  if (key) return { key, reason: `"${key}" must be ${expected(SERVER_READERS[key])}` };
  const unclear = whyUnclear(entry, SERVER_READERS);
  if (unclear) return unclear;
  const type = readTransport(entry.type ?? entry.transport);
  if (type) return { reason: `its type needs a "${type === "stdio" ? "command" : "url"}"` };
  return { reason: `it needs a "command" or a "url"${looksLikeServer(entry) ? " that is a string" : ""}` };
}

export function checkAgent(entry: JsonObject, report: OnMistake, explained?: string): void {
  checkKeys(entry, AGENT_READERS, report, explained);
  checkTimeout(entry, report);
  checkPaths(entry, ["tokenCommand", "headers"], report);
  if (isObject(entry.oauth)) checkKeys(entry.oauth, OAUTH_READERS, report);
  if ((entry.answers ?? "person") !== "person") {
    report(entry, "answers", '"answers" is read as "person", which is its only value; write that, or remove the key');
  }
  if (entry.tokenCommand && readOAuth(entry.oauth)?.tokenUrl) {
    report(entry, "tokenCommand", '"tokenCommand" is ignored, since "oauth" gives the token; remove one of them');
  }
}

export function checkServer(
  entry: JsonObject,
  server: McpServerConfig | undefined,
  report: OnMistake,
  explained?: string,
): void {
  checkKeys(entry, SERVER_READERS, report, explained);
  checkTimeout(entry, report);
  checkPaths(entry, ["command", "args", "cwd", "env", "environment", "headers"], report);
  if (!server) return;
  const unused = server.type === "stdio" ? ["url", "httpUrl", "serverUrl", "headers"] : ["command", "args", "cwd"];
  for (const key of unused.filter((key) => entry[key])) {
    report(entry, key, `"${key}" is ignored, since the server's type is "${server.type}"; remove it, or set "type"`);
  }
  if (server.type !== "stdio") return;
  if (!server.args && /^[\w.-]+ /.test(server.command)) {
    report(entry, "command", '"command" is started with no shell; put its arguments in "args"');
  }
  for (const [name, value] of Object.entries(server.env ?? {})) {
    if (!/%[A-Z_][A-Z\d_]{2,}%/.test(value)) continue;
    report(entry, entry.env ? "env" : "environment", `%NAME% in ${quote(name)} is not expanded; write \${NAME}`);
  }
}
