// Turns the command line into a tool's arguments.
import { visit } from "jsonc-parser";
import { parseDocument } from "../../config/jsonc.ts";
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import type { Part } from "../../protocol/message.ts";
import { answerTemplate, fieldsOf } from "../../tool/fields.ts";
import type { Tool } from "../../tool/tool.ts";
import { CommandError, UsageError } from "../arguments.ts";
import type { Cli } from "../context.ts";
import { describeParameters, parametersOf, skillInputOf } from "../toolkit.ts";
import { readAttachment, readStandardInput, readText } from "./files.ts";
import { fillForm, type LineSource } from "./follow.ts";

/** What the options ask for, whichever tool it is. */
export interface CallInput {
  data?: JsonObject | unknown[];
  files: Part[];
  replyTo?: string;
  waitFor?: string;
}

/** Refuses a number that JavaScript would send as null, such as 1e999. */
function checkNumbers(text: string, name: string): void {
  visit(text, {
    onLiteralValue(value, offset, length, line) {
      const written = text.slice(offset, offset + length);
      if (typeof value !== "number" || Number.isFinite(value)) return;
      const why = `${clip(written, 40)} is too large to send exactly; put it in quotes`;
      throw new CommandError(`Cannot read ${name} at line ${line + 1}: ${why}`);
    },
  });
}

function parse(text: string, name: string): JsonObject | unknown[] {
  const strict = tryParse(text);
  if (!text.trim() || (strict !== undefined && (typeof strict !== "object" || strict === null))) {
    const what = text.trim() ? "not an object or a list" : "empty";
    throw new CommandError(`Cannot read ${name}: it is ${what}; write it like {"name": "value"}`);
  }
  // The config's reader takes comments and trailing commas, and names the place of a mistake.
  const data = (strict ?? parseDocument(text, name).root) as JsonObject | unknown[];
  checkNumbers(text, name);
  return data;
}

/** Reads `--data`: JSON, `-`, or a file's path, which as in curl may follow an `@`. */
async function readData(cli: Cli, given: string): Promise<JsonObject | unknown[]> {
  if (/^\s*['"]?[{[]/.test(given)) {
    try {
      return parse(given, "--data");
    } catch (error) {
      throw new UsageError(messageOf(error));
    }
  }
  if (given === "-") return parse(await readStandardInput(cli), "standard input");
  const path = given.replace(/^@/, "");
  return parse(await readText(cli, path), JSON.stringify(path));
}

export async function readRequest(cli: Cli): Promise<CallInput> {
  const [data, replyTo, waitFor] = ["data", "reply-to", "wait-for"].map(cli.get);
  if (data === "-" && cli.positionals.includes("-")) {
    throw new UsageError("Standard input can be the text or the data, not both");
  }
  const files = await Promise.all(cli.all("file").map((source) => readAttachment(cli, source)));
  return { data: data === undefined ? undefined : await readData(cli, data), files, replyTo, waitFor };
}

/** An MCP tool has arguments of its own. The text fills the one that it can only be meant for. */
function mcpArguments(cli: Cli, tool: Tool, text: string, { data = {} }: CallInput): JsonObject {
  const subject = `${JSON.stringify(tool.name)} is an MCP tool`;
  if (["file", "reply-to", "wait-for", "context"].some(cli.has)) {
    throw new UsageError(`${subject}, and --file, --reply-to, --wait-for and --context are for agents`);
  }
  if (!isObject(data)) throw new UsageError(`${subject}, so --data must be an object`);
  if (!text) return data;
  const open = parametersOf(tool).filter(({ path }) => !Object.hasOwn(data, path[0]));
  const required = open.filter(({ isRequired }) => isRequired);
  const texts = open.filter(({ schema }) => [schema.type].flat().includes("string"));
  // An agent's tool behind a bridge requires nothing, since a call that only waits has no `task`.
  const task = texts.filter(({ path }) => path[0] === "task");
  const [only, another] = [required, task].find(({ length }) => length > 0) ?? texts;
  if (!another && texts.includes(only)) return { ...data, [only.path[0]]: text };
  const takes = describeParameters(tool) || "no named arguments";
  throw new UsageError(`${subject} that takes ${takes}; in place of the text, give --data '{"name": "value"}'`);
}

/** `terminal` is there if the user can be asked for what is missing. */
export async function toolArguments(
  cli: Cli,
  tool: Tool,
  words: string[],
  input: CallInput,
  signal: AbortSignal,
  terminal?: LineSource,
): Promise<JsonObject> {
  const { data, files, replyTo, waitFor } = input;
  if (waitFor && words.length > 0) throw new UsageError("--wait-for sends nothing; to send text, use --reply-to");
  const readsInput = words.includes("-");
  if (readsInput && words.length > 1) throw new UsageError('Give the text or "-", not both; put text in quotes');
  const text = readsInput ? (await readStandardInput(cli, signal)).replace(/\r?\n$/, "") : words.join(" ");
  if (tool.source === "mcp") return mcpArguments(cli, tool, text, input);
  if (text.trim() || data || files.length > 0 || waitFor) return { task: text, data, files, replyTo, waitFor };
  const schema = replyTo ? undefined : skillInputOf(tool);
  const fields = schema && fieldsOf(schema, tool.inputSchema);
  if (readsInput) throw new UsageError("Standard input is empty");
  if (!fields) throw new UsageError('There is nothing to send: give TEXT, "-", --data or --file');
  if (!terminal) throw new UsageError(`There is nothing to send: give --data '${answerTemplate(fields)}'`);
  cli.stderr.line(`${tool.name} takes:`, "cyan");
  const form = await fillForm(cli, fields, terminal);
  if (typeof form === "string") throw new CommandError("Nothing was sent");
  return form;
}
