import { statSync } from "node:fs";
import { ConfigError } from "../../lib/errors.ts";
import { isObject, type JsonObject, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { type Document, parseDocument } from "../../config/jsonc.ts";
import { readTextFile } from "../../platform/file.ts";
import { readCard } from "../../protocol/dialects/calling/read_card.ts";
import type { CardFault, CardPath } from "./faults.ts";

/** As for a card that is served. */
const MAX_BYTES = 2 ** 20;

export interface CardFile {
  json: JsonObject;
  /** Faults in the text, which the parsed card does not show. */
  faults: CardFault[];
  /** The line of a value, or of the nearest one above it that is there. */
  lineOf(path: CardPath): number | undefined;
}

function lineIn({ root, placeOf }: Document, path: CardPath): number | undefined {
  let line: number | undefined;
  let holder: unknown = root;
  for (const step of path) {
    if (typeof holder !== "object" || holder === null) break;
    if (isObject(holder)) line = placeOf(holder, `${step}`)?.line ?? line;
    holder = (holder as JsonObject)[step];
    // An item of a list has no key of its own, so its first key stands for it.
    if (typeof step === "number" && isObject(holder)) line = placeOf(holder, Object.keys(holder)[0])?.line ?? line;
  }
  return line;
}

export async function readCardFile(path: string): Promise<CardFile> {
  const fail = (why: string): never => {
    throw new ConfigError("CARD_INVALID", `Cannot read ${JSON.stringify(path)}: ${why}`);
  };
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) fail("it is larger than 1 MiB");
  const text = await readTextFile(path);
  if (!text.trim()) fail("it is empty");
  const strict = tryParse(text);
  if (strict !== undefined && !isObject(strict)) fail("it is not an object, so it is not an agent's card");
  // The config's reader takes comments and trailing commas, and names the place of a mistake.
  const document = parseDocument(text, JSON.stringify(path));
  const messages = [...document.repeats].flatMap(([holder, keys]) =>
    [...keys].map((key) => `${quote(key)} on line ${document.placeOf(holder, key)?.line} is a duplicate; keep one`)
  );
  if (strict === undefined) messages.push("The file is not plain JSON; remove its comments and trailing commas");
  const faults = messages.map((message) => ({ path: [], message }));
  return { json: document.root, faults, lineOf: (path) => lineIn(document, path) };
}

/** Whether a file that was given as a config is an agent's card. A name alone could be a `package.json`. */
export async function holdsCard(path: string): Promise<boolean> {
  const { root } = parseDocument(await readTextFile(path), JSON.stringify(path));
  const cardKeys = ["skills", "capabilities", "supportedInterfaces", "protocolVersion", "url"];
  return readCard(root) !== undefined && "name" in root && cardKeys.some((key) => key in root);
}
