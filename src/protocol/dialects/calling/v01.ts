// We do not speak A2A 0.1, whose method for a message is `tasks/send`. This recognises it, so that an error can name it.
import type { AgentCard } from "../../card.ts";
import { fieldsOf } from "../../../lib/json.ts";
import type { WireError } from "./response.ts";
import type { Wire } from "./wire.ts";

/** What to tell the user about such an agent. */
export const ONLY_V01 = 'speaks only A2A 0.1 ("tasks/send"), which Callcard does not; its owner must upgrade it';

/** Whether a card declares 0.1, or declares no version and has the `authentication` field that only 0.1 had. */
export function isV01Card(card: AgentCard): boolean {
  const { protocolVersion, authentication } = fieldsOf(card.json);
  return protocolVersion ? /^v?0\.1(\.|$)/.test(`${protocolVersion}`) : !!fieldsOf(authentication).schemes;
}

/** What to add to the error for a message that every dialect failed to deliver. Empty unless 0.1 is the likely cause. */
export function v01Hint(card: AgentCard, { binding }: Wire, code: string): string {
  const notUnderstood = /^(METHOD_NOT_FOUND|INVALID_REQUEST|HTTP_ERROR)$/.test(code);
  if (notUnderstood && isV01Card(card)) return `; its card suggests that it ${ONLY_V01}`;
  if (code !== "METHOD_NOT_FOUND" || binding !== "JSONRPC") return "";
  return `; it knows neither "message/send" nor "SendMessage", so it probably ${ONLY_V01}`;
}

/** 0.1's sample server refuses any other method as an invalid request, and lists its own in the details. */
export function asksForV01({ text, details }: WireError): boolean {
  return /tasks\/send/.test(`${text} ${details}`);
}
