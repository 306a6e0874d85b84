import { isObject, type JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { type Agent, readAgent } from "./agent.ts";
import { closest } from "./closest.ts";
import type { Document, TextPosition } from "./jsonc.ts";
import { BOOLEAN, byCodePoint, offSwitch } from "./keys.ts";
import { checkServer, looksLikeServer, type McpServerConfig, readServer, turnedOff } from "./mcp_server.ts";
import { checkAgent, type Dropped, type OnMistake, whyNoAgent } from "./mistakes.ts";

/** A mistake in a config. It has no `place` if the config was given as an object. */
export interface Finding {
  message: string;
  /** The message without the words that name its entry. */
  reason: string;
  /** Set on the mistake for which an entry is dropped. */
  isFatal?: true;
  place?: TextPosition;
}

/** One entry of `agents` or `mcpServers`. When it is on, it has `agent` or `server`. */
export interface ConfigEntry {
  id: string;
  source: "a2a" | "mcp";
  state: "on" | "off" | "dropped";
  /** Why it is off or dropped. */
  reason?: string;
  agent?: Agent;
  server?: McpServerConfig;
  /** Whole sentences that name the entry. The reason for dropping it is among them. */
  problems: Finding[];
}

export interface Inspection {
  /** The agents, then the servers, each sorted by id. */
  entries: ConfigEntry[];
  a2a?: JsonObject;
  /** The mistakes that belong to no entry. */
  problems: Finding[];
}

const BLOCKS = ["agents", "mcpServers", "servers", "mcp", "a2a"];
/** The keys of other blocks. `mcpServer` is where toolnexus describes the server that it offers. */
const NEVER_SERVERS = ["agents", "a2a", "builtins", "mcpServer"];
const MISPLACED_AGENT: Dropped = { key: "card", reason: 'it has a "card"; an A2A agent belongs under "agents"' };

function reportRepeat(document: Document, holder: JsonObject, key: string, report: OnMistake): void {
  const earlier = document.repeats.get(holder)?.has(key) && document.placeOf(holder, key)?.earlier;
  if (!earlier) return;
  const what = `${quote(key)} is a duplicate, so the one on line ${earlier.line} is ignored`;
  report(holder, key, `${what}; rename or merge them`);
}

function inspectEntry(document: Document, source: ConfigEntry["source"], block: JsonObject, id: string): ConfigEntry {
  const value = block[id];
  const entry: ConfigEntry = { id, source, state: "on", problems: [] };
  const subject = (): string => `${source === "a2a" ? "Agent" : "MCP server"} ${quote(id)}`;
  const report: OnMistake = (holder, key, reason) =>
    entry.problems.push({ message: `${subject()}: ${reason}`, reason, place: document.placeOf(holder, key) });
  const drop = ({ reason, key }: Dropped): ConfigEntry => {
    const place = key && isObject(value) ? document.placeOf(value, key) : document.placeOf(block, id);
    entry.problems.push({ message: `${subject()} is dropped: ${reason}`, reason, isFatal: true, place });
    return Object.assign(entry, { state: "dropped", reason });
  };

  reportRepeat(document, block, id, report);
  if (!isObject(value)) {
    const shape = source === "a2a" ? 'such as { "card": "https://…" }' : 'with a "command" or a "url"';
    return drop({ reason: `it must be an object ${shape}` });
  }
  for (const holder of [value, ...Object.values(value)].filter(isObject)) {
    document.repeats.get(holder)?.forEach((key) => reportRepeat(document, holder, key, report));
  }
  const off = offSwitch(value);
  if (off) return { ...entry, state: "off", reason: `it has "${off}": ${off === "disabled"}` };

  if (source === "a2a") {
    const read = readAgent(value) ?? whyNoAgent(value);
    if ("reason" in read) drop(read);
    else entry.agent = read;
    checkAgent(value, read, report);
  } else if (NEVER_SERVERS.includes(id)) {
    drop({ reason: "that name is kept for a top-level block; move it there, or rename the server" });
  } else {
    let read = readServer(value, turnedOff(document.root, id));
    if ("reason" in read && hasCard(value)) read = MISPLACED_AGENT;
    if ("reason" in read) drop(read);
    else entry.server = read;
    checkServer(value, read, report);
  }
  return entry;
}

/** The objects of a config that list servers. Of two servers with one name, the one in the earlier object counts. */
export function serverBlocks({ mcpServers, servers, mcp }: JsonObject): JsonObject[] {
  // VS Code's settings.json has `"mcp": { "servers": … }`.
  const nested = isObject(mcp) && isObject(mcp.servers) && !looksLikeServer(mcp.servers);
  return [mcpServers, servers, nested ? mcp.servers : mcp].filter(isObject);
}

/** Each server's name, and the object that holds it. */
function findServers({ root }: Document, report: OnMistake): Map<string, JsonObject> {
  const blocks = serverBlocks(root);
  if (blocks.length === 0) {
    // With no block, the top level counts as one only if every key is a server: a settings file may have an unrelated
    // key with a "command".
    const names = Object.keys(root).filter((key) => !NEVER_SERVERS.includes(key) && !key.startsWith("$"));
    const areAllServers = names.every((name) => looksLikeServer(root[name]) && !hasCard(root[name]));
    return new Map(areAllServers ? names.map((name) => [name, root]) : []);
  }
  const found = new Map<string, JsonObject>();
  for (const block of blocks) {
    for (const [name, value] of Object.entries(block)) {
      // Gemini CLI keeps plain settings under "mcp".
      if (block === root.mcp && !isObject(value)) continue;
      if (!found.has(name)) found.set(name, block);
      else report(block, name, `MCP server ${quote(name)} is a duplicate of one in another block, and is ignored`);
    }
  }
  return found;
}

function hasCard(value: unknown): boolean {
  return isObject(value) && "card" in value;
}

/** The block that an unknown top-level key was meant to be. Most are other programs' settings, and have none. */
function intendedBlock(key: string, value: JsonObject): string | undefined {
  const members = Object.values(value);
  if (members.some(hasCard)) return "agents";
  const meant = closest(key, BLOCKS);
  return members.some(looksLikeServer) || meant?.toLowerCase() === key.toLowerCase() ? meant : undefined;
}

function checkRoot(document: Document, report: OnMistake): void {
  const { root } = document;
  for (const [key, value] of Object.entries(root)) {
    if (BLOCKS.includes(key)) {
      reportRepeat(document, root, key, report);
      // Other programs use "servers" and "mcp" for other things.
      if (isObject(value) || value == null || key === "servers" || key === "mcp") continue;
      const shape = key === "a2a" ? "an object" : "an object, with a name for each entry";
      report(root, key, `"${key}" is ignored: it must be ${shape}`);
    } else if (key === "builtins") {
      if (isObject(value) ? offSwitch(value) : !BOOLEAN.read(value)) continue;
      report(root, key, '"builtins" is ignored: there are no built-in tools; use defineTool or "mcpServers"');
    } else if (hasCard(value)) {
      report(root, key, `${quote(key)} is ignored: an agent belongs inside "agents"`);
    } else if (isObject(value)) {
      const meant = intendedBlock(key, value);
      if (meant) report(root, key, `${quote(key)} is ignored; did you mean "${meant}"?`);
    }
  }
}

/** Lists a config's entries, whether each is used, and every mistake. */
export function inspectDocument(document: Document): Inspection {
  const { agents, a2a } = document.root;
  const problems: Finding[] = [];
  const report: OnMistake = (holder, key, message) =>
    problems.push({ message, reason: message, place: document.placeOf(holder, key) });
  checkRoot(document, report);
  const block = isObject(agents) ? agents : {};
  const servers = [...findServers(document, report)].sort(([a], [b]) => byCodePoint(a, b));
  const entries = [
    ...Object.keys(block).sort(byCodePoint).map((id) => inspectEntry(document, "a2a", block, id)),
    ...servers.map(([id, holder]) => inspectEntry(document, "mcp", holder, id)),
  ];
  return { entries, a2a: isObject(a2a) ? a2a : undefined, problems };
}

/** The same, for a config that is already an object. */
export function inspectObject(root: JsonObject): Inspection {
  return inspectDocument({ root, repeats: new Map(), placeOf: () => undefined });
}
