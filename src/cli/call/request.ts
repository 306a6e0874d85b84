// Turns the command line into a tool's arguments.
import { CallcardError } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import type { Tool } from "../../tool/tool.ts";
import { type CommandLine, UsageError } from "../arguments.ts";
import { describeParameters, parametersOf, skillInputOf } from "../parameters.ts";
import { dataArguments } from "../questions/ask.ts";
import { answerTemplate, fieldsOf } from "../questions/fields.ts";
import { fillForm } from "../questions/form.ts";
import type { LineSource } from "../questions/read_line.ts";
import { stderr } from "../terminal.ts";
import { readData } from "./data.ts";
import { readAttachment, readStandardInput } from "./input.ts";

/** What the options ask for, whichever tool it is. */
export interface CallInput {
  data?: JsonObject | unknown[];
  files: Part[];
  replyTo?: string;
  waitFor?: string;
  contextId?: string;
}

export async function readCallInput(args: CommandLine): Promise<CallInput> {
  const [data, replyTo, waitFor, contextId] = ["data", "reply-to", "wait-for", "context"].map(args.get);
  const forReply = ["as-person", "question"].find(args.has);
  if (forReply && !replyTo) throw new UsageError(`--${forReply} goes with --reply-to TASK`);
  if (contextId && (replyTo || waitFor)) {
    throw new UsageError("--context starts a new task, so it does not go with --reply-to or --wait-for");
  }
  const other = ["reply-to", "data", "file"].find(args.has);
  if (waitFor && other) throw new UsageError(`--wait-for sends nothing, so it does not go with --${other}`);
  if (data === "-" && args.positionals.includes("-")) {
    throw new UsageError("Standard input can be the text or the data, not both");
  }
  const files = await Promise.all(args.all("file").map(readAttachment));
  return { data: data === undefined ? undefined : await readData(data), files, replyTo, waitFor, contextId };
}

/** An MCP tool has arguments of its own. The text fills the one that it can only be meant for. */
function mcpArguments(tool: Tool, text: string, input: CallInput): JsonObject {
  const { data = {}, files, replyTo, waitFor, contextId } = input;
  const subject = `${JSON.stringify(tool.name)} is an MCP tool`;
  if (files.length > 0 || replyTo || waitFor) {
    throw new UsageError(`${subject}, and --file, --reply-to and --wait-for are for agents`);
  }
  if (contextId) throw new UsageError(`${subject}, and --context is for agents`);
  if (!isObject(data)) throw new UsageError(`${subject}, so --data must be an object`);
  if (!text) return data;
  const open = parametersOf(tool).filter(({ name }) => !Object.hasOwn(data, name));
  const required = open.filter(({ required }) => required);
  const candidates = required.length > 0 ? required : open.filter(({ isText }) => isText);
  if (candidates.length === 1 && candidates[0].isText) return { ...data, [candidates[0].name]: text };
  const takes = describeParameters(tool) || "no named arguments";
  throw new UsageError(`${subject} that takes ${takes}; in place of the text, give --data '{"name": "value"}'`);
}

/** Asks for a typed skill's input, field by field. */
async function askForInput(tool: Tool, schema: JsonObject, terminal: LineSource): Promise<JsonObject> {
  stderr.write([`${tool.name} takes:`, "cyan"], "\n");
  const form = await fillForm(fieldsOf(schema, tool.inputSchema), terminal);
  if (typeof form === "string") throw new CallcardError("INTERRUPTED", "Nothing was sent");
  return dataArguments(form.data);
}

/** `terminal` is there if the user can be asked for what is missing. */
export async function toolArguments(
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
  const text = readsInput ? (await readStandardInput(signal)).replace(/\r?\n$/, "") : words.join(" ");
  if (tool.source === "mcp") return mcpArguments(tool, text, input);
  if (text.trim() || data || files.length > 0 || waitFor) return { task: text, data, files, replyTo, waitFor };
  const schema = replyTo ? undefined : skillInputOf(tool);
  if (schema && terminal) return await askForInput(tool, schema, terminal);
  if (schema && !readsInput) {
    const template = answerTemplate(fieldsOf(schema, tool.inputSchema));
    throw new UsageError(`There is nothing to send: give --data '${template}'`);
  }
  throw new UsageError(
    readsInput ? "Standard input is empty" : 'There is nothing to send: give TEXT, "-", --data or --file',
  );
}
