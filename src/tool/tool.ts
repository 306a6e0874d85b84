import type { JsonObject } from "../lib/json.ts";
import type { AnsweredBy } from "../protocol/extensions/structured_input.ts";
import type { Part } from "../protocol/message.ts";
import type { TaskState } from "../protocol/task.ts";
import type { Trace } from "./telemetry.ts";

/** The user or service that work is done for. On a server, it is who `auth` found to have sent the request. */
export interface Caller {
  /** Tasks and conversations belong to this id. */
  id: string;
  /** Anything else that is known, such as a token's claims. JSON, since it is stored with a task that may run again. */
  claims?: JsonObject;
  /** The bearer token that the caller sent. It is not enumerable and never stored, so a task that runs again has none. */
  token?: string;
}

/**
 * What tools remember between calls: each agent's `contextId`, its tasks, and where files came from. It is plain JSON
 * that the caller owns and may store. Start with `{}`.
 */
export type Conversation = Record<string, unknown>;

/** Progress of a running tool call. */
export type ToolEvent =
  /** The remote task began, changed state or said what it is doing. `hasThought` marks text with its reasoning. */
  | { type: "status"; state: TaskState; taskId?: string; text?: string; hasThought?: boolean }
  /** The next piece of the answer's text. With `replace`, the text so far was withdrawn and this is all of it. */
  | { type: "text"; text: string; replace?: boolean };

/** What a caller may pass to one tool call. */
export interface ToolContext {
  /** Aborting it ends the call, and cancels the remote task. */
  signal?: AbortSignal;
  /** Milliseconds for the whole call, in place of the configured timeout. */
  timeout?: number;
  /** Milliseconds for the whole call, where neither `timeout` nor the tool's entry in the config gives any. */
  defaultTimeout?: number;
  /**
   * With `"detach"`, an abort ends the call and leaves the remote task running. So does an abort whose reason has
   * `detach: true`. `"cancel"` by default.
   */
  onAbort?: "cancel" | "detach";
  /**
   * Who gave this `replyTo` answer. A question for a person takes only `"person"`. Set it in code, for one call, and
   * never from what a model says.
   */
  answeredBy?: AnsweredBy;
  /** The `metadata.questionId` of the question that this `replyTo` answers. It is never given to a later question. */
  questionId?: string;
  /** The id for the message that is sent, so that an agent can recognise it if the call is repeated after a crash. */
  messageId?: string;
  /** The place in a trace that the call is recorded under. By default, the program's active span. */
  trace?: Trace;
  /** The W3C `baggage` header to send. A served skill's tools get that of its request, with one more agent counted. */
  baggage?: string;
  /** Starts the new task in this remote conversation, in place of the one that `conversation` holds. */
  contextId?: string;
  /** Links this call to earlier ones. The tool writes to it. */
  conversation?: Conversation;
  /**
   * Called whenever `conversation` changes, first as soon as a task has an id, so that it can be stored. Calls never
   * overlap, and the result waits for them.
   */
  onConversation?: (conversation: Conversation) => unknown;
  /** The user's uploads. A model passes one on as `files: [{ filename }]`, as it does a file that a tool returned. */
  files?: readonly File[];
  /** Who the call is made for. A served skill's tools get the task's caller. */
  caller?: Caller;
  /** The id of the model's call, in a run of `createClient`. No two calls in a run have the same one. */
  callId?: string;
  /** Called with each progress event as it arrives. */
  onEvent?: (event: ToolEvent) => void;
}

/** Facts about a call that are meant for code, not for a model. A tool may add its own. */
export interface ToolMetadata {
  /** The name on the agent's card. */
  agent?: string;
  /** The remote task. */
  taskId?: string;
  /** The remote conversation. */
  contextId?: string;
  /** The task's last known state. */
  state?: TaskState;
  /** How many times the task was polled. */
  polls?: number;
  /** How long the call took. */
  ms?: number;
  /** Every part of the answer, whole, with the thoughts and tool calls that the agent sent among them. */
  parts?: Part[];
  /**
   * The answer so far, for showing to a person: a list of parts for each artifact or message, in order, without thoughts
   * or the question. Absent where it would be `[parts]`.
   */
  pieces?: Part[][];
  /** Set if the answer has pieces that may be one text, and were kept apart. The entry's `pieces` key settles them. */
  unjoined?: true;
  /** The agent's question alone, when the task is waiting for an answer. */
  question?: string;
  /** Identifies this question among the task's questions. Pass it as `ctx.questionId` with the answer. */
  questionId?: string;
  /** The JSON Schema that the answer's `data` must fit. It is the agent's own text: do not run its patterns. */
  schema?: JsonObject;
  /** Set when only a person may answer the question. */
  answerFrom?: "person";
  /** The agent that first asked a question which this one passes on. Nothing verifies the name. */
  askedBy?: string;
  /** The value of a finished answer that has one data part. */
  data?: unknown;
  /** The files and data of a finished answer, without the agent's inner tool calls. Absent if there are none. */
  attachments?: Part[];
  /** The names by which the conversation knows the result's files, in order. Pass one on as `{ filename }`. */
  filenames?: string[];
  /** Set when the call can be continued: the argument to call the tool with again, to answer or to keep waiting. */
  next?: { replyTo: string; waitFor?: undefined } | { waitFor: string; replyTo?: undefined };
  /** Set when the task is still at work, and it was `ctx.defaultTimeout` that ended the call or `pending` that read it. */
  stillRunning?: true;
  /** The stable code of the error, when the call failed for a reason other than the task's state. */
  code?: string;
  /** Anything else. */
  [key: string]: unknown;
}

/** The result of a tool call. */
export interface ToolResult {
  /** The text for the model. */
  output: string;
  /** Whether `output` describes a failure. */
  isError: boolean;
  /** Facts for code. */
  metadata?: ToolMetadata;
}

/** MCP's hints about what a tool does. They are its author's word, and nothing checks them. */
export interface ToolAnnotations {
  /** A name to show to people. */
  title?: string;
  /** It changes nothing. */
  readOnlyHint?: boolean;
  /** It may delete or overwrite. */
  destructiveHint?: boolean;
  /** Calling it again with the same arguments changes nothing more. */
  idempotentHint?: boolean;
  /** It reaches outside systems, as a web search does. */
  openWorldHint?: boolean;
}

/** Something that a model can call. */
export interface Tool {
  /** Matches `^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`, which every provider accepts. */
  name: string;
  /** What it does and when to use it, written for the model. */
  description: string;
  /** The JSON Schema of its arguments. */
  inputSchema: JsonObject;
  /** A name to show to people. */
  title?: string;
  /** More words by which `searchable` finds it, such as the tags of an agent's skill. A model is not shown them. */
  tags?: readonly string[];
  /** Hints for a client that decides whether to ask before running it. */
  annotations?: ToolAnnotations;
  /** The JSON Schema of a finished answer's `metadata.data`. A toolkit makes any other answer an error. */
  outputSchema?: JsonObject;
  /** Where it came from. */
  source: "a2a" | "mcp" | "skill" | "custom";
  /** Runs it. Never rejects: a failure is a result with `isError`. */
  execute(args: JsonObject, ctx?: ToolContext): Promise<ToolResult>;
  /**
   * Cancels a remote task that a call of this tool started. Never rejects. It is no error if the task has already
   * ended or is gone.
   */
  cancel?(taskId: string, ctx?: ToolContext): Promise<ToolResult>;
  /** For a tool that only runs others of its toolkit, as `call_tool` does: the call that these arguments ask for. */
  target?(args: JsonObject): { name: string; args: JsonObject } | undefined;
}
