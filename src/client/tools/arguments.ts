// From a tool's arguments to the parts of a message.
import { isObject, type JsonObject, textOf, tryParse } from "../../lib/json.ts";
import type { AgentCard, AgentSkill } from "../../protocol/card.ts";
import { isFile, partOfFile, withRaw } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import { answerOf } from "../answer/answer.ts";
import { refusesData } from "../answer/conventions.ts";
import { turnHistory } from "../answer/messages.ts";
import type { TurnRecord } from "../answer/pieces.ts";
import { render } from "../answer/render.ts";
import { RemoteError } from "../errors.ts";
import { quote } from "../../lib/quote.ts";
import { readPart } from "../../protocol/dialects/read.ts";
import type { HostedContext } from "../../tool/hosted.ts";

/** A call's arguments, once its files have been read. */
export type GivenArguments = JsonObject & { files: Part[] };

/** What a call to an agent's tool asks for. */
export interface AgentArguments {
  parts: Part[];
  replyTo?: string;
  waitFor?: string;
}

function invalid(reason: string): RemoteError {
  return new RemoteError("INVALID_ARGUMENTS", reason);
}

/** A provider whose schemas cannot describe a free-form object has the model write it as JSON text. */
function readData(data: unknown, schema?: JsonObject): unknown {
  if (typeof data !== "string") return data;
  const parsed = tryParse(data);
  const isMeantAsText = schema?.type === "string" && typeof parsed !== "string";
  return isMeantAsText ? textOf(data) : parsed ?? textOf(data);
}

/**
 * Models fill the arguments that they do not need with `null` or an empty value, so those count as absent. So does `{}`
 * beside a `task`, but with `keepsEmptyData`. `schema` is what `data` is meant to fit.
 */
export function readArguments(given: GivenArguments, schema?: JsonObject, keepsEmptyData?: boolean): AgentArguments {
  const [task, replyTo, waitFor] = ["task", "replyTo", "waitFor"].map((name) => {
    const value = given[name] ?? "";
    if (typeof value !== "string") throw invalid(`"${name}" must be a string`);
    return textOf(value);
  });
  if (replyTo && waitFor) throw invalid('give "replyTo" or "waitFor", not both');
  if (waitFor) return { parts: [], waitFor };

  const parts: Part[] = task ? [{ text: task }] : [];
  const data = readData(given.data, schema);
  const isFiller = task && !keepsEmptyData && isObject(data) && !Object.keys(data).length;
  if (data !== undefined && data !== null && !isFiller) parts.push({ data });
  parts.push(...given.files);
  if (!parts.length) throw invalid(`${schema ? '"data" or ' : ""}"task" is required: say what you want from the agent`);
  return { parts, replyTo };
}

/** Many agents take more than their cards declare, so a message changes form only once it is refused. */
export function takesText({ inputModes }: AgentSkill): boolean {
  return !inputModes.length || inputModes.some((mode) => /^(text|\*)/i.test(mode));
}

/** The parts without their text, if the skill declares no text and something else is left to send. */
export function withoutText(skill: AgentSkill | undefined, parts: Part[]): Part[] | undefined {
  if (!skill || takesText(skill)) return undefined;
  const rest = parts.filter((part) => part.text === undefined);
  return rest.length > 0 && rest.length < parts.length ? rest : undefined;
}

/** The parts with their data as JSON text, if they have data and the card declares nothing but text. */
export function withDataAsText(card: AgentCard, skill: AgentSkill | undefined, parts: Part[]): Part[] | undefined {
  if (parts.every((part) => part.data === undefined)) return undefined;
  const modes = skill ? skill.inputModes : card.skills.flatMap(({ inputModes }) => inputModes);
  if (!modes.every((mode) => /^text/i.test(mode))) return undefined;
  return [{ text: render(parts.filter((part) => !isFile(part))) }, ...parts.filter(isFile)];
}

/** Whether a new task failed because of its data part, before the agent did any work. */
export function failedOnData(record: TurnRecord): boolean {
  const { task } = record;
  if (!task || task.artifacts?.length || !["failed", "rejected"].includes(task.status.state)) return false;
  const reason = render(answerOf(record).reason);
  const said = [...record.said.map(({ message }) => message), ...turnHistory(record)]
    .filter(({ role }) => role === "agent").map(({ parts }) => render(parts));
  return refusesData(reason, said);
}

const BASE64 = /^[\w+/=\s-]*$/;
const FORMS = 'each of "files" needs the "filename" of a file in this conversation, a "url", or base64 as "raw"';

/** A model may make one up from a file's name, as `sandbox:/a.pdf`, or copy one that it was shown only the start of. */
function isAddress(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { host, protocol } = new URL(url);
  const { raw } = withRaw({ url });
  return raw === undefined ? !!host || protocol === "file:" || protocol === "urn:" : BASE64.test(raw);
}

/** Without a toolkit, nothing keeps what agents return, so only the call's own uploads have names. */
function findFile(name: string, { shelf, files = [] }: HostedContext): Promise<Part> {
  if (shelf) return shelf.find(name);
  const [file, another] = files.filter((file) => file.name === name);
  if (file && !another) return partOfFile(file);
  const fix = 'a returned file is passed on only by a toolkit, within a "conversation"';
  throw new RemoteError("UNKNOWN_FILE", `"ctx.files" has no one file named ${quote(name)}; ${fix}`);
}

async function readFile(file: unknown, ctx: HostedContext): Promise<Part | []> {
  if (file instanceof Blob) return await partOfFile(file);
  const fields = isObject(file)
    ? file
    : typeof file === "string" && !isAddress(file)
    ? { filename: file }
    : { url: file };
  const filled = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  if (!Object.keys(filled).length) return [];
  // A part's metadata says such things as who gave an answer, so no argument may set it.
  const { metadata: _dropped, ...part } = readPart(filled);
  const { raw, url, filename } = part;
  if (url ? isAddress(url) : raw && BASE64.test(raw)) return part;
  // Content under a key of the model's own making must not be swapped for a file of the same name.
  const isName = Object.keys(filled).every((key) => /^(filename|name|mediaType|mimeType)$/.test(key));
  if (filename && isName && !isFile(part)) return await findFile(filename, ctx);
  throw invalid(url ? `${quote(url)} is not a URL; ${FORMS}` : FORMS);
}

/** Rejects unless every file can be had. An empty item is a model's filler, and a local model may write JSON text. */
export async function readFiles(given: unknown, ctx: HostedContext): Promise<Part[]> {
  const files = [typeof given === "string" && tryParse(given) || given || []].flat();
  const parts: (Part | [])[] = [];
  // In turn, so that a file which is named twice is fetched once.
  for (const file of files) parts.push(await readFile(file, ctx));
  return parts.flat();
}
