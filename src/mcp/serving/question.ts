// What a model, or the client's next request, is told about a question that has not been answered.
import { type ElicitRequestFormParams, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { isObject, tryParse } from "../../lib/json.ts";
import { shellWord } from "../../lib/quote.ts";
import type { Question } from "../../tool/converse.ts";
import { withoutAdvice } from "../../tool/hosted.ts";
import type { Tool, ToolResult } from "../../tool/tool.ts";
import { formFor, type FormLayout } from "./form.ts";

/** An agent's question, with what it takes to answer it or to fall back on text. It is JSON. */
export interface PendingQuestion extends FormLayout, Pick<Question, "replyTo" | "questionId"> {
  /** What a model is told if the user gives no answer. */
  output: string;
}

export function pendingQuestion(
  tool: Tool,
  { replyTo, questionId, asker, text, schema, isForPerson, result }: Question,
  hasForms: boolean,
): { question: PendingQuestion; params: ElicitRequestFormParams } {
  const { requestedSchema, layout } = formFor(schema);
  const output = isForPerson ? forPersonOnly(tool, result, replyTo, hasForms) : result.output;
  // The form names the agent, since the client shows only the bridge's name.
  const params = { message: `${asker} asks: ${text}`, requestedSchema };
  return { question: { replyTo, questionId, output, ...layout }, params };
}

/** The tool's output, with how the user can answer in place of its advice: no `replyTo` from a model will be sent. */
function forPersonOnly(tool: Tool, result: ToolResult, replyTo: string, hasForms: boolean): string {
  const { taskId = replyTo, questionId } = result.metadata ?? {};
  const words = [tool.name, `--reply-to=${taskId}`, ...questionId ? [`--question=${questionId}`] : []];
  const command = `callcard call ${words.map(shellWord).join(" ")}`;
  const how = hasForms
    ? `To show them the form again, call this tool with waitFor: ${replyTo}`
    : "This MCP client shows no forms, so ask them to run this themselves, in a terminal, with this server's config:\n" +
      `${command} "THEIR ANSWER"\nOnce they have, call this tool with waitFor: ${replyTo}`;
  const asked = withoutAdvice(result).trimEnd();
  return `${asked}\n\nOnly the user can answer this question, and you cannot answer for them. ${how}`;
}

/**
 * The question that a repeated request answers, from its `requestState`. That needs no signature: it comes from the
 * client and not its model, and a client could as well lie about what its user typed.
 */
export function resumedQuestion(requestState: string): PendingQuestion {
  const state = tryParse(requestState);
  const isWhole = isObject(state) && Array.isArray(state.jsonFields) &&
    [state.replyTo, state.output, state.kind, state.questionId ?? ""].every((v) => typeof v === "string");
  if (isWhole) return state as unknown as PendingQuestion;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Send "requestState" back exactly as it was given');
}

/** The result for a model whose user still has the form before them. */
export function stillAsking({ replyTo }: PendingQuestion, { message }: ElicitRequestFormParams): ToolResult {
  const output =
    `${message}\n\nThe user has this question in a form, and has not answered yet. Do not answer for them. ` +
    `To wait for their answer, call this tool again with waitFor: ${replyTo}`;
  return { output, isError: false, metadata: { state: "input-required", next: { waitFor: replyTo } } };
}

/** The result for a model whose user gave no answer. The task is still waiting. */
export function unanswered({ output, replyTo }: PendingQuestion, reply: unknown, asked?: ToolResult): ToolResult {
  const declined = isObject(reply) && reply.action === "decline";
  return {
    output: declined ? `${output}\n\nThe user was shown this question and declined to answer it.` : output,
    isError: asked?.isError ?? false,
    metadata: { ...asked?.metadata, next: { replyTo } },
  };
}
