// kagent's questions and their answers go in a message's metadata.
import { allowCall, approval, readDecision, type SpecialQuestion } from "./special_question.ts";
import { isObject, type JsonObject, listOf, tryParse } from "../../../lib/json.ts";
import { joinText } from "../../../protocol/message.ts";
import { RemoteError } from "../../errors.ts";

/** kagent's human-in-the-loop extension. */
export const KAGENT_HITL = "https://kagent.dev/extensions/hitl/v1";
const APPROVED = '{"approved":true}';

/** A request, as a question. `respond` gives the fields of its response. */
type Request = Pick<SpecialQuestion, "text" | "advice" | "isForPerson" | "isYesOrNo"> & {
  respond(text: string, data: unknown): JsonObject;
};

function decisionIn(text: string, data: unknown): boolean {
  return readDecision(text, isObject(data) ? data.approved ?? data : data, APPROVED);
}

function toolApproval({ tools, nested }: JsonObject): Request {
  // A subagent's calls are the ones to decide on, and not the call of the subagent.
  const calls = listOf(isObject(nested) ? nested.tools : tools).filter(isObject);
  return {
    text: calls.map(({ name, args }) => allowCall(name, args)).join("\n"),
    ...approval(APPROVED),
    respond(text, data) {
      if (isObject(data) && Array.isArray(data.approvals)) return { approvals: data.approvals };
      return { approvals: calls.map(({ id }) => ({ id, approved: decisionIn(text, data) })) };
    },
  };
}

function askUser({ id, questions }: JsonObject): Request {
  const asked = listOf(questions).filter(isObject);
  const advice = 'JSON such as {"answers":["…"]} as task or as data, with one answer for each question';
  return {
    // The message's text has the questions, but not their choices.
    text: asked.filter(({ choices }) => listOf(choices).length).map((one) => JSON.stringify(one)).join("\n"),
    advice: asked.length > 1 ? advice : "your answer as task",
    respond(text, data) {
      const json = data ?? (asked.length > 1 ? tryParse(text) : undefined);
      const given = isObject(json) ? listOf(json.answers) : [data ?? text];
      if (given.length !== asked.length) throw new RemoteError("INVALID_ARGUMENTS", `nothing was sent: give ${advice}`);
      return {
        id,
        answers: given.map((answer) => isObject(answer) ? answer : { answer: [answer].flat().map(String) }),
      };
    },
  };
}

/** A yes says that the person has finished at the link, which is in the message's text. */
function urlElicitation({ id }: JsonObject): Request {
  return {
    text: "",
    ...approval(APPROVED),
    respond: (text, data) => ({ id, action: decisionIn(text, data) ? "accept" : "decline" }),
  };
}

const KINDS = Object.entries({ tool_approval: toolApproval, ask_user: askUser, url_elicitation: urlElicitation });

export function readKagentQuestion(metadata?: JsonObject): SpecialQuestion | undefined {
  const payload = metadata?.[KAGENT_HITL];
  if (!isObject(payload)) return undefined;
  const [kind, read] = KINDS.find(([kind]) => payload.type === `${kind}_request`) ?? [];
  // The extension is for people, whatever kinds it gains.
  if (!read) return { parts: [], text: JSON.stringify(payload), isForPerson: true };
  const { respond, ...question } = read(payload);
  return {
    ...question,
    parts: [],
    writeReply(parts) {
      const response = respond(joinText(parts), parts.find((part) => part.data !== undefined)?.data);
      const metadata = { [KAGENT_HITL]: { type: `${kind}_response`, ...response } };
      return { parts, extensions: [KAGENT_HITL], metadata };
    },
  };
}
