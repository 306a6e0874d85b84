// Many agents take more kinds of input than their cards declare, so a message changes form only once it is refused.
import type { AgentCard, AgentSkill } from "../../protocol/card.ts";
import type { Part } from "../../protocol/message.ts";
import { answerOf } from "../answer/answer.ts";
import { refusesData } from "../answer/conventions.ts";
import { turnHistory } from "../answer/messages.ts";
import type { TurnRecord } from "../answer/record.ts";
import { render } from "../answer/render.ts";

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
  const isFile = (part: Part): boolean => part.text === undefined && part.data === undefined;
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
