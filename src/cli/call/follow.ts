// Follows one task through all of its turns, for `call` and `chat`.
import type { JsonObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import { converse } from "../../tool/converse.ts";
import type { Tool, ToolContext, ToolEvent, ToolResult } from "../../tool/tool.ts";
import type { Cli } from "../context.ts";
import { askUser, type LineSource } from "./ask.ts";
import type { Printer } from "./printer.ts";

export interface Following {
  ctx: ToolContext;
  printer: Printer;
  showsProgress: boolean;
  /** Where answers come from. Without it, a question ends the call. */
  input?: LineSource;
  /** Gives the files that go with an answer. */
  takeFiles?: () => Part[];
}

/** Shows what the agent says that it is doing, and each change of the task's state. */
function progressPrinter(cli: Cli, isWaitingFor: boolean): (event: ToolEvent & { type: "status" }) => void {
  let lastState: string | undefined;
  let lastText: string | undefined;
  return ({ state, taskId, text, hasThought }) => {
    const line = `Task ${taskId} is ${state}`;
    const isRunning = taskId && (state === "submitted" || state === "working");
    // A request to sign in ends the call, which prints it, unless the call is waiting through it.
    const note = hasThought || (state === "auth-required" && !isWaitingFor) ? undefined : text;
    if (isRunning && cli.stderr.showsStatus) {
      // Some agents send each word of the answer as a note, so at a terminal each note replaces the last.
      cli.stderr.status(note ? `… ${note}` : `${line}; Ctrl-C cancels it`);
    } else {
      if (isRunning && state !== lastState) cli.stderr.hint(line);
      if (note && note !== lastText) cli.stderr.hint(`… ${note}`);
    }
    lastState = state;
    lastText = note;
  };
}

/** Runs the tool, and again with each answer that the user gives, until the task has nothing more to ask. */
export async function followTask(cli: Cli, tool: Tool, first: JsonObject, following: Following): Promise<ToolResult> {
  const { ctx, printer, input, takeFiles } = following;
  const onStatus = following.showsProgress ? progressPrinter(cli, !!first.waitFor) : undefined;
  const onEvent = (event: ToolEvent): void => event.type === "text" ? printer.addText(event) : onStatus?.(event);

  async function send(args: JsonObject, answering?: ToolContext): Promise<ToolResult> {
    if (onStatus) cli.stderr.status(`Calling ${tool.name}…`);
    const withFiles = takeFiles ? { ...args, files: takeFiles() } : args;
    const result = await tool.execute(withFiles, { ...ctx, onEvent, ...answering });
    cli.stderr.clearStatus();
    const code = result.metadata?.code;
    // An answer that does not fit its question is not sent, so there was no turn.
    if (answering && code === "INVALID_ARGUMENTS") cli.stderr.warning(result.output);
    else await printer.endTurn(result, tool.source);
    if (code === "QUESTION_CHANGED") {
      cli.stderr.warning("The answer was not sent, since the task now asks something else");
    }
    return result;
  }

  return await converse<ToolResult>(await send(first), {
    send,
    async ask(question) {
      const { result, replyTo, isForPerson } = question;
      if (!input || result.metadata?.code === "PERSON_REQUIRED" || (isForPerson && !input.isPerson)) {
        printer.printQuestion(result);
        return { end: result };
      }
      const args = await askUser(cli, question, input);
      if (typeof args !== "string") return { args, isPerson: input.isPerson };
      // The call then ends as it does after Ctrl-C while the task is running.
      const canceled = args === "cancel" && await tool.cancel?.(replyTo, { conversation: ctx.conversation });
      return {
        end: canceled ? { ...canceled, isError: true, metadata: { code: "ABORTED", ...canceled.metadata } } : result,
      };
    },
  });
}
