// How a call ends: what is left to say, the command to run next, and the exit code.
import { withoutAdvice } from "../../tool/without_advice.ts";
import type { ToolResult } from "../../tool/tool.ts";
import type { CommandLine } from "../arguments.ts";
import { headerWords } from "../headers.ts";
import { commandLine } from "../invocation.ts";
import { listed, oneLine } from "../printable.ts";
import { carriesData } from "../questions/ask.ts";
import { answerTemplate, fieldsOf } from "../questions/fields.ts";
import { printCommand, stderr, stdout } from "../terminal.ts";
import { answerParts, type AnswerPrinter } from "./answer_printer.ts";
import { isAsking } from "./converse.ts";
import { base64Of, type OutFolder } from "./out_folder.ts";
import type { ChosenTool } from "./choose_tool.ts";

const PIECES_HINT =
  'The answer came as separate texts, and all are shown. If they are parts of one text, set "pieces": ' +
  `"join" in the agent's entry; if each replaces the one before, set "pieces": "last"`;

export interface CallSetup extends Pick<ChosenTool, "tool" | "address" | "skillTools"> {
  args: CommandLine;
  /** Absent with `--json`. */
  answer?: AnswerPrinter;
  out?: OutFolder;
}

/** The command that makes this call again for the same task. `option` is `--reply-to` or `--wait-for`. */
function commandFor({ args, address }: CallSetup, option: string, taskId: string, ...more: string[]): string {
  const keptNames = more.includes("--out") ? ["env-file"] : ["env-file", "out"];
  const kept = keptNames.flatMap((name) => args.all(name).flatMap((value) => [`--${name}`, value]));
  const task = taskId.startsWith("-") ? [`${option}=${taskId}`] : [option, taskId];
  return commandLine("call", ...address, ...kept, ...headerWords(args), ...task, ...more);
}

type Step = [why: string, command: string];

/** The ways to answer a question. The first never claims that a person did, since a program may run it as it is. */
function answerSteps(result: ToolResult, call: CallSetup, taskId: string): Step[] {
  const { schema, answerFrom, questionId } = result.metadata ?? {};
  // With the question's id, a late answer is not taken for that of the next question.
  const question = questionId && (schema || answerFrom) ? [`--question=${questionId}`] : [];
  const reply = (...words: string[]): string => commandFor(call, "--reply-to", taskId, ...question, ...words);
  const answer = schema ? ["--data", answerTemplate(fieldsOf(schema))] : ["YOUR ANSWER"];
  if (answerFrom) {
    return [
      ["Only a person may answer. To be asked at a terminal", commandFor(call, "--wait-for", taskId)],
      ["Or, to pass on an answer that a person gave", reply("--as-person", ...answer)],
    ];
  }
  const steps: Step[] = [["The task is waiting. To answer", reply(...answer)]];
  if (!schema && carriesData(result)) steps.push(["Or, to answer with data", reply("--data", '{"name": "value"}')]);
  return steps;
}

/** The ways to go on. `--json` gives the first. */
function nextSteps(result: ToolResult, call: CallSetup): Step[] {
  const { taskId, state, code, next } = result.metadata ?? {};
  const parts = answerParts(result);
  if (!taskId) return [];
  const wait = commandFor(call, "--wait-for", taskId);
  const reply = commandFor(call, "--reply-to", taskId, "YOUR ANSWER");
  if (state === "auth-required" && (!code || code === "TIMEOUT")) {
    const telling: Step = ["Do as it asks. Then, to tell it so", reply];
    return next?.replyTo ? [telling] : [telling, ["Or, if it goes on by itself", wait]];
  }
  if (next?.waitFor) return [["The task keeps running. To wait for it", wait]];
  if (next?.replyTo) return answerSteps(result, call, taskId);
  const unsaved = call.out ? call.out.failures.length > 0 : parts.some((part) => base64Of(part) !== undefined);
  return unsaved ? [["To save the files", commandFor(call, "--wait-for", taskId, "--out", "DIR")]] : [];
}

/** Prints how the call ended, and returns the exit code. */
export function conclude(result: ToolResult, call: CallSetup): number {
  const { output, isError, metadata: { state, code, taskId, unjoined } = {} } = result;
  const parts = answerParts(result);
  const { answer, out, tool, skillTools } = call;

  const steps = nextSteps(result, call);
  if (!answer) stdout.json({ ...result, saved: out?.paths ?? [], next: steps[0]?.[1] });
  else if (code === "ABORTED") stderr.line(taskId ? oneLine(output) : "Interrupted", "yellow");
  else if (code === "PERSON_REQUIRED") {
    stderr.error("The answer was not sent, since nothing shows that a person gave it");
  } else if (isError && !isAsking(result)) stderr.error(withoutAdvice(result));
  else if (parts.length === 0 && tool.source === "a2a" && state === "completed") stderr.line(oneLine(output), "dim");
  for (const failure of out?.failures ?? []) stderr.error(failure);

  if (answer) {
    for (const [why, command] of steps) printCommand(why, command);
    if (steps.length === 0 && !out && parts.some((part) => base64Of(part) !== undefined)) {
      stderr.line("To save the files, add --out DIR", "dim");
    }
    if (unjoined) stderr.line(PIECES_HINT, "dim");
    if (state === "rejected" && skillTools.length > 0) {
      stderr.line(`To choose a skill, name its tool before the text: one of ${listed(skillTools)}`, "dim");
    }
  }
  return isError || state === "input-required" || out?.failures.length ? 1 : 0;
}
