import type { ToolContext } from "../tool/tool.ts";
import type { CommandLine } from "./arguments.ts";
import { AnswerPrinter } from "./call/answer_printer.ts";
import { chooseTool } from "./call/choose_tool.ts";
import { conclude } from "./call/conclusion.ts";
import { converse } from "./call/converse.ts";
import { OutFolder } from "./call/out_folder.ts";
import { readCallInput, toolArguments } from "./call/request.ts";
import { durationOf } from "./duration.ts";
import { interruption } from "./interrupt.ts";
import { oneLine } from "./printable.ts";
import { terminalLines } from "./questions/read_line.ts";
import { isInteractive, stderr, stdout } from "./terminal.ts";

export async function run(args: CommandLine): Promise<number> {
  const timeout = durationOf(args, "timeout");
  const request = await readCallInput(args);
  const interrupted = interruption();
  const { tool, words, address, skillTools } = await chooseTool(args, interrupted);
  const readsInput = words.includes("-") || args.get("data") === "-";
  const input = isInteractive() && !readsInput && !args.has("json") ? terminalLines(interrupted) : undefined;
  const toolArgs = await toolArguments(tool, words, request, interrupted, input);

  const folder = args.get("out");
  const out = folder === undefined ? undefined : await OutFolder.open(folder);
  const answer = args.has("json") ? undefined : new AnswerPrinter(out, !stdout.isTerminal);
  const ctx: ToolContext = {
    signal: interrupted,
    timeout,
    // It remembers which question was shown. A task from an earlier command is not one of its own.
    conversation: request.replyTo || request.waitFor ? undefined : {},
    contextId: request.contextId,
    questionId: args.get("question"),
    // Coding agents run commands too, so away from a terminal the caller has to say that a person answered.
    answeredBy: request.replyTo && (isInteractive() || args.has("as-person")) ? "person" : undefined,
  };
  const result = await converse(tool, toolArgs, { ctx, showsProgress: !args.has("quiet"), answer, out, input });
  answer?.end();
  const { contextId } = result.metadata ?? {};
  if (request.contextId && contextId && contextId !== request.contextId) {
    stderr.warning(oneLine(`The agent did not continue that conversation, and began ${contextId}`));
  }
  return conclude(result, { args, tool, address, skillTools, answer, out });
}
