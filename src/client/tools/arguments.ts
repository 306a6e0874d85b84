// From a tool's arguments to the parts of a message.
import { isObject, type JsonObject, textOf, tryParse } from "../../lib/json.ts";
import type { AgentCard, AgentSkill } from "../../protocol/card.ts";
import { isFile } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import { answerOf } from "../answer/answer.ts";
import { refusesData } from "../answer/conventions.ts";
import { turnHistory } from "../answer/messages.ts";
import type { TurnRecord } from "../answer/pieces.ts";
import { render } from "../answer/render.ts";
import { RemoteError } from "../errors.ts";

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
