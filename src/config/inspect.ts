import { isObject, type JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import type { Agent } from "./agent.ts";
import { closest } from "./closest.ts";
import { byCodePoint, offSwitch } from "./entries.ts";
import type { Document, TextPosition } from "./jsonc.ts";
import type { McpServerConfig } from "./mcp_server.ts";
import { checkAgent, checkServer, type Dropped, type OnMistake, whyNoAgent, whyNoServer } from "./mistakes.ts";
import { readAgent } from "./parse_agents_config.ts";
import { looksLikeServer, NEVER_SERVERS, readServer, serverBlocks, turnedOff } from "./parse_mcp_config.ts";
import { readBoolean } from "./values.ts";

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

function reportRepeat(document: Document, holder: JsonObject, key: string, report: OnMistake): void {
  const earlier = document.repeats.get(holder)?.has(key) && document.placeOf(holder, key)?.earlier;
  if (!earlier) return;
  report(
    holder,
    key,
    `${quote(key)} is a duplicate, so the one on line ${earlier.line} is ignored; rename or merge them`,
  );
}

function inspectEntry(document: Document, source: ConfigEntry["source"], block: JsonObject, id: string): ConfigEntry {
  const value = block[id];
  const entry: ConfigEntry = { id, source, state: "on", problems: [] };
  const subject = (): string => `${source === "a2a" ? "Agent" : "MCP server"} ${quote(id)}`;
  const report: OnMistake = (holder, key, reason) =>
    entry.problems.push({ message: `${subject()}: ${reason}`, reason, place: document.placeOf(holder, key) });
  const drop = ({ reason, key }: Dropped): string | undefined => {
    const place = key && isObject(value) ? document.placeOf(value, key) : document.placeOf(block, id);
    Object.assign(entry, { state: "dropped", reason });
    entry.problems.push({ message: `${subject()} is dropped: ${reason}`, reason, isFatal: true, place });
    return key;
  };

  reportRepeat(document, block, id, report);
  if (!isObject(value)) {
    drop(source === "a2a" ? whyNoAgent(value) : whyNoServer(value));
    return entry;
  }
  for (const holder of [value, ...Object.values(value)].filter(isObject)) {
    document.repeats.get(holder)?.forEach((key) => reportRepeat(document, holder, key, report));
  }
  const off = offSwitch(value);
  if (off) return { ...entry, state: "off", reason: `it has "${off}": ${off === "disabled"}` };

  if (source === "a2a") {
    entry.agent = readAgent(value);
    checkAgent(value, report, entry.agent ? undefined : drop(whyNoAgent(value)));
  } else if (NEVER_SERVERS.includes(id)) {
    drop({ reason: "that name is kept for a top-level block; move it there, or rename the server" });
  } else {
    entry.server = readServer(value, turnedOff(document.root, id));
    checkServer(value, entry.server, report, entry.server ? undefined : drop(whyNoServer(value)));
  }
  return entry;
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
      report(
        root,
        key,
        `"${key}" is ignored: it must be an object${key === "a2a" ? "" : ", with a name for each entry"}`,
      );
    } else if (key === "builtins") {
      if (isObject(value) ? offSwitch(value) : !readBoolean(value)) continue;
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
