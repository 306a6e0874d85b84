// Checks of single fields of a request. `null` counts as absent, as it does in ProtoJSON.
import { fieldsOf, isObject, type JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";

export const MAX_ID_LENGTH = 256;

export function invalid(name: string, rule: string): ProtocolError {
  return new ProtocolError("INVALID_PARAMS", `Invalid params: "${name}" must be ${rule}`);
}

function object(value: unknown, name: string): JsonObject {
  if (!isObject(value)) throw invalid(name, "an object");
  return value;
}

export function optionalObject(value: unknown, name: string): JsonObject | undefined {
  return value == null ? undefined : object(value, name);
}

/** One of the protocol's own objects, whose fields ProtoJSON also lets go by their proto names, such as `task_id`. */
export function struct(value: unknown, name: string): JsonObject {
  const given = object(value, name);
  for (const key in given) if (key.includes("_")) return fieldsOf(given);
  return given;
}

export function optionalStruct(value: unknown, name: string): JsonObject | undefined {
  return value == null ? undefined : struct(value, name);
}

export function optionalText(value: unknown, name: string, maxLength = Infinity): string | undefined {
  if (value == null || value === "") return undefined;
  if (typeof value !== "string") throw invalid(name, "a string");
  if (value.length > maxLength) throw invalid(name, `at most ${maxLength} characters long`);
  return value;
}

export function optionalId(value: unknown, name: string): string | undefined {
  return optionalText(value, name, MAX_ID_LENGTH);
}

export function id(value: unknown, name: string): string {
  const text = optionalId(value, name);
  if (text === undefined) throw invalid(name, "a string that is not empty");
  return text;
}

export function optionalTexts(value: unknown, name: string): string[] | undefined {
  if (value == null) return undefined;
  if (!Array.isArray(value) || value.some((item) => typeof item !== "string")) throw invalid(name, "a list of strings");
  return value;
}

/** Also takes the text that a query string holds. */
export function optionalFlag(value: unknown, name: string): boolean | undefined {
  if (value == null) return undefined;
  if (value === true || value === "true") return true;
  if (value === false || value === "false") return false;
  throw invalid(name, "true or false");
}

/** Also takes the text that a query string holds. */
export function optionalCount(value: unknown, name: string, min = 0, max = 2 ** 31 - 1): number | undefined {
  if (value == null) return undefined;
  const count = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof count === "number" && Number.isInteger(count) && count >= min && count <= max) return count;
  throw invalid(name, `a whole number from ${min} to ${max}`);
}
