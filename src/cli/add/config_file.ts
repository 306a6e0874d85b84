import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { CallcardError, ConfigError, messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { parseDocument } from "../../config/jsonc.ts";
import { readTextFile } from "../../platform/file.ts";
import { holdsCard } from "../card/card_file.ts";
import { insertAgent } from "./insert.ts";

const BYTE_ORDER_MARK = "\uFEFF";

/** A config that is about to gain an agent. */
export interface EditableConfig {
  /** Without a byte order mark. */
  text: string;
  agents: JsonObject;
}

/** A file that is missing or blank counts as an empty config. */
export async function readEditable(path: string): Promise<EditableConfig> {
  const saved = existsSync(path) ? await readTextFile(path) : "";
  if (!saved.trim()) return { text: "{}\n", agents: {} };
  const name = JSON.stringify(path);
  const { agents = {} } = parseDocument(saved, name).root;
  const fail = (why: string): never => {
    throw new ConfigError("CONFIG_INVALID", `Cannot add to ${name}: ${why}`);
  };
  if (await holdsCard(path)) fail("it is an agent's card, not a config");
  return isObject(agents) ? { text: saved, agents } : fail('its "agents" must be an object, as in "agents": {}');
}

/** Replaces a file in one step, so that a full disk cannot leave half of it. Its mode, and any link to it, are kept. */
function replaceFile(path: string, text: string): void {
  const real = realpathSync(path);
  accessSync(real, constants.W_OK);
  const mark = readFileSync(real, "utf8").startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const draft = `${real}.${crypto.randomUUID()}`;
  try {
    writeFileSync(draft, mark + text, { mode: 0o600, flag: "wx" });
    chmodSync(draft, statSync(real).mode);
    renameSync(draft, real);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function saveWithAgent(path: string, { text }: EditableConfig, key: string, entry: JsonObject): void {
  const edited = insertAgent(text, key, entry);
  try {
    if (existsSync(path)) return replaceFile(path, edited);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, edited);
  } catch (error) {
    throw new CallcardError("FILE_UNWRITABLE", `Cannot write ${JSON.stringify(path)}: ${messageOf(error)}`);
  }
}
