import { CallcardError, ConfigError, messageOf } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { type TimeoutOptions, withTimeout } from "../lib/deadline.ts";
import { isFile, partOfFile } from "../protocol/file_content.ts";
import type { Part } from "../protocol/message.ts";
import { failure, failureOf } from "./failure.ts";
import { showFile } from "./show_file.ts";
import type { HostedContext } from "./hosted.ts";
import { LEGAL_NAME } from "./names.ts";
import { checkerOf } from "./schema/check.ts";
import { type StandardSchema, toJsonSchema } from "./schema/standard.ts";
import type { Tool, ToolAnnotations, ToolContext, ToolResult } from "./tool.ts";

/** A tool of your own, for `defineTool`. */
export interface ToolDefinition<Args = JsonObject> {
  /** Up to 64 letters, digits, `_` and `-`, starting with a letter or `_`. */
  name: string;
  /** What it does and when to use it, written for the model. */
  description: string;
  /** A name to show to people. */
  title?: string;
  /** Hints for an MCP client, such as `{ readOnlyHint: true }`. */
  annotations?: ToolAnnotations;
  /**
   * Checks the arguments: a JSON Schema, or a Standard Schema such as Zod's, from which their type is inferred. Wrap a
   * Valibot schema in `toStandardJsonSchema` from `@valibot/to-json-schema`. Default: any object.
   */
  inputSchema?: StandardSchema<Args> | JsonObject;
  /** The JSON Schema that the model is shown. Default: `inputSchema`, converted by its library. */
  jsonSchema?: object;
  /**
   * Does the work. A string is the output, `{ output, isError }` is the whole result, a `File`, alone or in a list,
   * can be passed on by its name, and anything else is shown as JSON. If it throws, the model is shown the error's message.
   */
  run(args: Args, ctx: ToolContext): unknown;
}

export function invalidTool(name: unknown, why: string): ConfigError {
  return new ConfigError("TOOL_INVALID", `Cannot use the tool ${JSON.stringify(name)}: ${why}`);
}

export function checkName(name: unknown): void {
  if (typeof name === "string" && LEGAL_NAME.test(name)) return;
  throw invalidTool(name, 'a name is up to 64 letters, digits, "_" and "-", and starts with a letter or "_"');
}

/** Gives what `make` does, and puts its failure as the tool's, with a fix. */
function orInvalid<T>(name: string, make: () => T, fix = ""): T {
  try {
    return make();
  } catch (error) {
    throw invalidTool(name, messageOf(error) + fix);
  }
}

function schemaForModel(name: string, source: StandardSchema | JsonObject): JsonObject {
  const fix = '; you can pass "jsonSchema" beside "inputSchema"';
  const schema: JsonObject = { type: "object", ...orInvalid(name, () => toJsonSchema(source), fix) };
  if (schema.type !== "object") {
    throw invalidTool(name, '"inputSchema" must describe an object, with a key for each argument');
  }
  if (Object.values(schema).some((value) => Object(value)["~standard"])) {
    throw invalidTool(name, '"inputSchema" must be one schema; wrap its keys in z.object() or the like');
  }
  delete schema.$schema;
  return schema;
}

async function toResult(value: unknown, { shelf }: HostedContext = {}): Promise<ToolResult> {
  const items = [value].flat();
  if (items.some((item) => item instanceof Blob)) {
    const parts = await Promise.all(
      items.map((item): Part | Promise<Part> =>
        item instanceof Blob ? partOfFile(item) : typeof item === "string" ? { text: item } : { data: item }
      ),
    );
    const lines = parts.map((part) => isFile(part) ? showFile(part, shelf) : part.text ?? JSON.stringify(part.data));
    return { output: lines.join("\n"), isError: false, metadata: { parts } };
  }
  if (isObject(value) && typeof value.output === "string" && typeof value.isError === "boolean") {
    return value as unknown as ToolResult;
  }
  return { output: typeof value === "string" ? value : JSON.stringify(value) ?? "", isError: false };
}

function timeoutOptionsOf(name: string, { timeout, signal }: ToolContext): TimeoutOptions {
  return {
    ms: timeout || undefined,
    signal,
    timedOut: () => new CallcardError("TIMEOUT", `Tool "${name}" timed out after ${timeout}ms`),
    aborted: () => new CallcardError("ABORTED", `Tool "${name}" was aborted`),
  };
}

/**
 * Makes a tool from a function. Arguments that fail `inputSchema` never reach it: the model is told what was wrong.
 *
 * @example
 * ```ts
 * import { defineTool } from "@callcard/a2a";
 *
 * const shout = defineTool<{ text: string }>({
 *   name: "shout",
 *   description: "Puts a text in capitals",
 *   inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
 *   run: ({ text }) => text.toUpperCase(),
 * });
 * console.log(await shout.execute({ text: "hello" })); // { output: "HELLO", isError: false }
 * ```
 */
export function defineTool<Args = JsonObject>(definition: ToolDefinition<Args>): Tool {
  const { name, description, title, annotations } = definition;
  const { inputSchema = { type: "object", properties: {} }, jsonSchema } = definition;
  checkName(name);
  if (typeof definition.run !== "function") throw invalidTool(name, 'it needs a "run" function');
  const misnamed = ["input", "input_schema", "parameters", "schema"].find((key) =>
    Object(definition)[key] !== undefined
  );
  if (misnamed && !definition.inputSchema) {
    throw invalidTool(name, `a tool's schema is "inputSchema", not "${misnamed}"; rename it`);
  }
  // A copy, since the JSON Schema that Zod gives is a Standard Schema too.
  const modelSchema = schemaForModel(name, jsonSchema ? { ...jsonSchema } : inputSchema);
  const check = orInvalid(name, () => checkerOf(inputSchema));
  return {
    name,
    description,
    ...(title && { title }),
    ...(annotations && { annotations }),
    inputSchema: modelSchema,
    source: "custom",
    execute: (args = {}, ctx?: HostedContext) =>
      withTimeout(timeoutOptionsOf(name, ctx ?? {}), async ({ signal }) => {
        const checked = await check(args);
        if ("value" in checked) {
          const running = Promise.resolve(definition.run(checked.value as Args, { ...ctx, signal }));
          // A call that is aborted returns at once, while `run` may have yet to clean up.
          ctx?.keepAlive?.(running.catch(() => {}));
          return await toResult(await running, ctx);
        }
        return failure("INVALID_ARGUMENTS", `Invalid arguments for tool "${name}": ${checked.issues.join("; ")}`);
      }).catch(failureOf),
  };
}
