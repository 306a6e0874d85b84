import type { JsonObject } from "../lib/json.ts";
import type { Telemetry } from "../tool/telemetry.ts";
import type { Caller, Conversation, Tool, ToolContext, ToolEvent, ToolResult } from "../tool/tool.ts";
import type { ChatMessage, Usage } from "./chat.ts";

/** The part of a toolkit that a run uses. */
export interface RunToolkit {
  /** The tools that the model may call. Called once in a run, since a provider may refuse a list that changes. */
  tools(): Tool[];
  /** Awaited before `tools` is called. */
  ready?(): Promise<void>;
  /** Runs the tool of this name. */
  execute(name: string, args: JsonObject, ctx?: ToolContext): Promise<ToolResult>;
  /** Text for the system prompt that lists the skills which the model can load. */
  skillsPrompt?(): string;
  /** Records the run and its requests. */
  readonly telemetry?: Telemetry;
}

/** Options of one run. */
export interface RunOptions {
  /** The tools that the model may call. Default: none. */
  toolkit?: RunToolkit;
  /** Aborting it ends the request and any running tools, and the run rejects with its reason. */
  signal?: AbortSignal;
  /** The chat so far, such as an earlier result's `messages`. It is not changed. */
  history?: readonly ChatMessage[];
  /** Passed to every tool, so that a remote agent sees one conversation. */
  conversation?: Conversation;
  /** Passed to every tool, which calls it whenever `conversation` changes. */
  onConversation?: ToolContext["onConversation"];
  /** Passed to every tool. With `"detach"`, ending the run early leaves remote tasks running. */
  onAbort?: ToolContext["onAbort"];
  /** The user's uploads. The model is told their names, is shown those that are short texts, and can pass them on. */
  files?: readonly File[];
  /** Who the run is for. Passed to every tool as `ctx.caller`, and never sent to the model. */
  caller?: Caller;
  /** The place in a trace that the run's requests and tools are recorded under. By default, a span of the run's own. */
  trace?: ToolContext["trace"];
  /** More instructions, added after the client's `systemPrompt` and the toolkit's `skillsPrompt()`. */
  system?: string;
  /** Called with each tool's result. Returning true ends the run normally once this round's tools have finished. */
  stopWhen?: (name: string, result: ToolResult) => boolean;
  /** Called after each reply with the tokens used so far, so that an aborted run can be counted too. */
  onUsage?: (usage: Usage) => void;
  /** Called with this run's messages after each reply, and awaited before its tools run. Store them for `resume`. */
  onReply?: (messages: readonly ChatMessage[]) => void | Promise<void>;
  /** What `onReply` was last given. The run goes on as if the last of those replies had just arrived. */
  resume?: readonly ChatMessage[];
  /** Called with the model's answer. To refuse it, return what is wrong: the model is told and tries again. */
  checkAnswer?: (text: string) => string | undefined | Promise<string | undefined>;
}

/** The result of a run. */
export interface RunResult {
  /** The text of the model's last reply. */
  text: string;
  /** The tokens of every request in the run. */
  usage: Usage;
  /** The history and this run, without the system prompt, to pass back as `history`. */
  messages: ChatMessage[];
}

/** A step of a run. */
export type RunEvent =
  /** The next piece of the model's text, which includes what it says before calling tools. */
  | { type: "text"; text: string }
  /** A tool call begins. If the model's arguments were malformed, `args` is empty and an error result follows. */
  | { type: "tool-call"; id: string; name: string; args: JsonObject }
  /** A running tool reported progress. */
  | { type: "tool-progress"; id: string; name: string; event: ToolEvent }
  /** A tool finished. */
  | { type: "tool-result"; id: string; name: string; result: ToolResult }
  /** The last event. */
  | { type: "done"; result: RunResult };

/** A language model and its tool loop. It remembers nothing between runs. */
export interface Client {
  /** Asks the model, running the tools that it calls, until it answers. Rejects with a `ModelError` if it does not. */
  run(prompt: string, options?: RunOptions): Promise<RunResult>;
  /** Like `run`, step by step. Leaving the loop early aborts the request and any running tools. */
  stream(prompt: string, options?: RunOptions): AsyncIterable<RunEvent>;
}
