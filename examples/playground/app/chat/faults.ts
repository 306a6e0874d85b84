import type { ToolMetadata } from "@callcard/a2a";
import { isObject, listOf, tryParse } from "../../../../src/lib/json.ts";
import { readInputErrors } from "../../../../src/protocol/extensions/structured_input.ts";

/** What is wrong with a message's data, and the JSON Pointer of where. */
export interface Fault {
  pointer: string;
  message: string;
}

/**
 * What an agent found wrong with the data. For an answer it says so as it asks again. A first message it refuses, with
 * Google's `BadRequest` among the details, which a result has only as prose.
 */
export function faultsIn({ code, parts = [], next }: ToolMetadata, lastBody: string): Fault[] {
  if (code !== "INVALID_PARAMS") {
    const errors = parts.flatMap((part) => next?.replyTo && readInputErrors(part) || []);
    return errors.map(({ instanceLocation, error }) => ({ pointer: instanceLocation, message: error }));
  }
  const { data, details = data } = Object(Object(tryParse(lastBody)).error);
  return listOf(details).flatMap((detail) => listOf(Object(detail).fieldViolations)).filter(isObject).flatMap((one) => {
    const pointer = /^message\.parts\[\d+\]\.data(.*)/s.exec(String(one.field))?.[1];
    return pointer === undefined ? [] : { pointer, message: String(one.description) };
  });
}
