// `mcp.lock.json`. Every later release must open what this one writes: `tests/toolkit/released/` holds a sample.
import { ConfigError } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { LEGAL_NAME } from "../../tool/names.ts";
import { isDeeperThan, sortedEntries, sortedJson } from "../../tool/schema/parts.ts";
import type { ToolSpec } from "../../tool/tool_spec.ts";

export const LOCK_FILE = "mcp.lock.json";
const VERSION = 1;
/** The reader takes 256 levels. */
export const MAX_SCHEMA_DEPTH = 200;

/** What one agent or MCP server offered when it was locked. */
export interface LockEntry {
  /** The keys of its entry in the config that choose and name tools. */
  settings: JsonObject;
  instructions?: string;
  tools: ToolSpec[];
}

/** The entries of each kind, by their keys in the config. */
export type Lock = Record<"a2a" | "mcp", Map<string, LockEntry>>;

export function emptyLock(): Lock {
  return { a2a: new Map(), mcp: new Map() };
}

export function damaged(name: string, why: string): ConfigError {
  const fix = 'restore it from version control, or delete it and run "callcard lock"';
  return new ConfigError("LOCK_INVALID", `Cannot use ${name}: ${why}; ${fix}`);
}

const isText = (value: unknown): boolean => typeof value === "string";
const isBoundedObject = (value: unknown): boolean => isObject(value) && !isDeeperThan(value, MAX_SCHEMA_DEPTH);

type Fields = Record<string, (value: unknown) => boolean>;

const ENTRY_FIELDS: Fields = { settings: isBoundedObject, instructions: isText, tools: isObject };
const TOOL_FIELDS: Fields = {
  id: isText,
  skillName: isText,
  description: isText,
  title: isText,
  tags: (value) => Array.isArray(value) && value.every(isText),
  annotations: isBoundedObject,
  input: isBoundedObject,
  output: isBoundedObject,
};

/** Reads a lock's parsed JSON. `name` is what an error calls it. A key that it does not know may be a misspelt one. */
export function readLock(json: unknown, name: string): Lock {
  function checked(value: unknown, where: string, fields: Fields, required: string[]): JsonObject {
    if (!isObject(value)) throw damaged(name, `${where} is not an object`);
    const missing = required.find((key) => value[key] === undefined);
    if (missing) throw damaged(name, `${where} has no "${missing}"`);
    for (const [key, held] of Object.entries(value)) {
      if (!Object.hasOwn(fields, key)) throw damaged(name, `${where} has the unknown key ${quote(key)}`);
      if (!fields[key](held)) throw damaged(name, `the "${key}" of ${where} has the wrong form`);
    }
    return value;
  }

  const names = new Set<string>();
  function readTool(toolName: string, value: unknown, required: string[]): ToolSpec {
    const where = `the tool ${quote(toolName)}`;
    if (!LEGAL_NAME.test(toolName)) throw damaged(name, `${where} has an illegal name`);
    if (names.has(toolName)) throw damaged(name, `${where} is in two entries`);
    names.add(toolName);
    return { ...JSON.parse(sortedJson(checked(value, where, TOOL_FIELDS, required))), name: toolName };
  }

  function readBlock(block: unknown, required: string[]): Map<string, LockEntry> {
    const entries = sortedEntries(block as JsonObject).map(([key, value]): [string, LockEntry] => {
      const { settings = {}, instructions, tools } = checked(value, `the entry ${quote(key)}`, ENTRY_FIELDS, ["tools"]);
      const specs = sortedEntries(tools as JsonObject).map(([toolName, tool]) => readTool(toolName, tool, required));
      return [key, { settings, instructions, tools: specs } as LockEntry];
    });
    return new Map(entries);
  }

  const version = Object(json).version;
  if (Number.isInteger(version) && version > VERSION) {
    const why = `it is a lock of version ${version}, and this Callcard reads version ${VERSION}; upgrade Callcard`;
    throw new ConfigError("LOCK_TOO_NEW", `Cannot use ${name}: ${why}`);
  }
  const fields: Fields = { version: (value) => value === VERSION, agents: isObject, mcpServers: isObject };
  const { agents, mcpServers } = checked(json, "the lock", fields, Object.keys(fields));
  return { a2a: readBlock(agents, ["description"]), mcp: readBlock(mcpServers, ["id", "description", "input"]) };
}

/** Escapes the characters that an editor or a diff would hide, with which a card could get its text past a review. */
export function withVisibleCharacters(json: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const hidden = /[\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}\x7f-\x9f]/gu;
  return json.replace(hidden, (character) => character.split("").map(escape).join(""));
}

export function writeLock(lock: Lock): string {
  const entryJson = ({ settings, instructions, tools }: LockEntry): JsonObject => ({
    settings: Object.keys(settings).length > 0 ? settings : undefined,
    instructions,
    tools: Object.fromEntries(tools.map(({ name, ...spec }) => [name, spec])),
  });
  const block = (entries: Map<string, LockEntry>): JsonObject =>
    Object.fromEntries([...entries].map(([key, entry]) => [key, entryJson(entry)]));
  const json = sortedJson({ version: VERSION, agents: block(lock.a2a), mcpServers: block(lock.mcp) }, 2);
  return `${withVisibleCharacters(json)}\n`;
}
