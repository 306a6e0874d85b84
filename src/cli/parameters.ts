import { isObject, type JsonObject, textsOf } from "../lib/json.ts";
import type { Tool } from "../tool/tool.ts";

export interface Parameter {
  name: string;
  required: boolean;
  isText: boolean;
}

/** The schema of a typed skill's input. Only such a skill's tool needs no `task`. */
export function skillInputOf({ source, inputSchema: { properties, required } }: Tool): JsonObject | undefined {
  const isTyped = source === "a2a" && !textsOf(required).includes("task");
  return isTyped && isObject(properties) && isObject(properties.data) ? properties.data : undefined;
}

/** The top level of what `--data` holds: an MCP tool's arguments, or a typed skill's input. */
export function parametersOf(tool: Tool): Parameter[] {
  const { properties, required } = tool.source === "a2a" ? skillInputOf(tool) ?? {} : tool.inputSchema;
  const needed = new Set(textsOf(required));
  return Object.entries(isObject(properties) ? properties : {}).map(([name, schema]) => ({
    name,
    required: needed.has(name),
    isText: isObject(schema) && [schema.type].flat().includes("string"),
  }));
}

export function describeParameters(tool: Tool): string {
  return parametersOf(tool).map(({ name, required }) => required ? name : `${name}?`).join(", ");
}
