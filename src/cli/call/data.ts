import { visit } from "jsonc-parser";
import { parseDocument } from "../../config/jsonc.ts";
import { ConfigError, messageOf } from "../../lib/errors.ts";
import { type JsonObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { UsageError } from "../arguments.ts";
import { readStandardInput, readText } from "./input.ts";

/** Refuses a number that JavaScript would send as null, such as 1e999. */
function checkNumbers(text: string, name: string): void {
  visit(text, {
    onLiteralValue(value, offset, length, line) {
      const written = text.slice(offset, offset + length);
      if (typeof value !== "number" || Number.isFinite(value)) return;
      const why = `${clip(written, 40)} is too large to send exactly; put it in quotes`;
      throw new ConfigError("DATA_INVALID", `Cannot read ${name} at line ${line + 1}: ${why}`);
    },
  });
}

function parse(text: string, name: string): JsonObject | unknown[] {
  const strict = tryParse(text);
  if (!text.trim() || (strict !== undefined && (typeof strict !== "object" || strict === null))) {
    const what = text.trim() ? "not an object or a list" : "empty";
    throw new ConfigError("DATA_INVALID", `Cannot read ${name}: it is ${what}; write it like {"name": "value"}`);
  }
  // The config's reader takes comments and trailing commas, and names the place of a mistake.
  const data = (strict ?? parseDocument(text, name).root) as JsonObject | unknown[];
  checkNumbers(text, name);
  return data;
}

/** Reads `--data`: JSON, `-`, or a file's path, which as in curl may follow an `@`. */
export async function readData(given: string): Promise<JsonObject | unknown[]> {
  if (/^\s*['"]?[{[]/.test(given)) {
    try {
      return parse(given, "--data");
    } catch (error) {
      throw new UsageError(messageOf(error));
    }
  }
  if (given === "-") return parse(await readStandardInput(), "standard input");
  const path = given.replace(/^@/, "");
  return parse(await readText(path), JSON.stringify(path));
}
