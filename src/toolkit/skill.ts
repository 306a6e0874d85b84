import type { JsonObject } from "../lib/json.ts";
import type { Message, Part } from "../protocol/message.ts";
import type { Artifact } from "../protocol/task.ts";
import type { StandardSchema } from "../tool/schema/standard.ts";
import type { Trace } from "../tool/telemetry.ts";
import type { Caller, Conversation, ToolResult } from "../tool/tool.ts";

/** A JSON Schema, or a Standard Schema such as Zod's. */
export type SkillSchema = StandardSchema | JsonObject;

/** What the card says about a skill. */
export interface SkillInfo {
  /** The skill's id on the card, and its name. */
  name: string;
  /** What it does and when to use it, written for a model. */
  description: string;
  /** Keywords. */
  tags?: string[];
  /** Requests that it handles well. */
  examples?: string[];
  /** The media types that it accepts. When set, a message with a part of another type is refused. */
  inputModes?: string[];
  /** The media types that it produces. */
  outputModes?: string[];
  /** Runs a turn again if its process died during it. Set it only if running twice is safe. Default: false. */
  retry?: boolean;
  /** The object that it takes. It is published on the card, and checked before the skill runs. */
  input?: SkillSchema;
  /** The value that it gives. It is published on the card, and a value that does not fit fails the task. */
  output?: SkillSchema;
  /** Says on the card that it may ask or relay typed questions. Default: true if it has `input` or `output`. */
  typedQuestions?: boolean;
  /** Passes its tools' progress, files and data on to its caller. Default: false, since they may be private. */
  forward?: boolean;
}

/** A skill that is instructions for a model. */
export interface ContentSkill extends SkillInfo {
  /** The instructions. */
  content: string;
  /** Files that the instructions refer to, which the `skill` tool lists and reads. */
  files?: SkillFiles;
}

/** The text files that come with a skill. */
export interface SkillFiles {
  /** Their paths, relative to the skill's folder. */
  list(): Promise<string[]>;
  /** The text of one. Rejects, with a message for the model, if it cannot be read. */
  read(path: string): Promise<string>;
}

/** A skill that is plain code. */
export interface CodeSkill extends SkillInfo {
  /** Runs one turn. After a question, the answer runs it again from the top. */
  run(task: SkillTask): SkillResult | Promise<SkillResult>;
}

/** A code skill with an `output` schema, as a plain object. `defineSkill` infers its types. */
export interface TypedSkill extends SkillInfo {
  /** The value that it gives. */
  output: SkillSchema;
  /** Runs one turn, and gives that value or an outcome. */
  run(task: SkillTask): TypedSkillResult<unknown>;
}

/** Something that an agent can do. */
export type Skill = ContentSkill | CodeSkill;

/** A whole artifact, made by `task.artifact`. */
export interface SkillArtifact {
  /** Distinguishes it from a part and an outcome. */
  readonly kind: "artifact";
  /** The artifact. An id is generated if it has none. */
  readonly artifact: Omit<Artifact, "artifactId" | "parts"> & { artifactId?: string; parts: (Part | File)[] };
}

/** How a turn ends, made by `task.ask`, `task.reject`, `task.done` or `task.reply`. */
export interface SkillOutcome {
  /** Distinguishes it from a part and an artifact. */
  readonly kind: "input-required" | "auth-required" | "rejected" | "completed" | "reply";
  /** The question, reason, status or reply. */
  readonly parts: Part[];
}

/** An answer, or the next piece of one. */
export type SkillAnswer = string | Part | File | SkillArtifact | (Part | File | SkillArtifact)[];

/** What `run` gives. An iterable streams, and may yield or return an outcome as its last item. */
export type SkillResult = SkillAnswer | SkillOutcome | AsyncIterable<SkillAnswer | SkillOutcome> | void;

/** What `run` gives in a skill with `output`. A generator streams what it yields, and returns the value. */
export type TypedSkillResult<Output> =
  | Output
  | SkillOutcome
  | AsyncGenerator<SkillAnswer | SkillOutcome, Output | SkillOutcome, undefined>;

/** What `task.question` waits for. */
export interface QuestionOptions {
  /** An object that fits this schema. */
  schema?: SkillSchema;
  /** An answer that the caller says a person gave. Without `schema`, it is `{ text }`. */
  from?: "person";
}

/** The answer to a `task.question` without a schema. */
export interface TextAnswer {
  /** What the caller said. */
  text: string;
  /** The files that came with it, if any did. */
  files?: Part[];
}

/** What `task.ask` waits for. A typed answer becomes `task.answer`. */
export interface AskOptions extends QuestionOptions {
  /** Credentials: the task's state is `auth-required`. */
  auth?: boolean;
}

/** One turn of a task, as its skill sees it. */
export interface SkillTask<Input = JsonObject> {
  /** The task's id. */
  readonly id: string;
  /** The conversation's id. */
  readonly contextId: string;
  /** The text of `message`. */
  readonly text: string;
  /** The message that began this turn. */
  readonly message: Message;
  /** The task's messages and the questions of `ask`, oldest first, ending with `message`. Refused answers are left out. */
  readonly history: readonly Message[];
  /** The checked input, on every turn. An empty object if the skill has no `input`. */
  readonly input: Input;
  /** The checked answer to the latest typed question of `ask`. */
  readonly answer: JsonObject | undefined;
  /** The `metadata` of the request that began this turn. The message has its own. */
  readonly metadata: JsonObject | undefined;
  /** The media types that the request said it can use. Empty if it named none. */
  readonly acceptedOutputModes: readonly string[];
  /** Who is calling, when the server has `auth`. */
  readonly caller?: Caller;
  /** The task's place in its trace, when the toolkit has `telemetry`. `call` passes it on as `ctx.trace`. */
  readonly trace?: Trace;
  /** The URIs of the card's extensions that the caller asked for. */
  readonly extensions: readonly string[];
  /** Aborts when the task is canceled, runs out of time, or the server stops. */
  readonly signal: AbortSignal;
  /** Loads the conversation object to pass to tools. What they write in it is stored when the turn ends. */
  conversation(): Promise<Conversation>;
  /** Loads the messages and answers of the caller's ended tasks in this conversation, within `limits.historyBytes`. */
  contextMessages(): Promise<Message[]>;
  /** Adds tokens to those that `onTask` is given for this turn. */
  addUsage(usage: { inputTokens?: number; outputTokens?: number }): void;
  /** Runs `work` and stores its JSON result before resolving. A later run of this task gets that result instead. */
  step<T>(name: string, work: () => T | Promise<T>): Promise<T>;
  /**
   * Runs one of the toolkit's tools for this task's caller. A later run that makes the same call gets the stored result,
   * or waits for the remote task that is under way. `key` names the call, as a step has a name. Without one, a call that
   * could be either an earlier one or a new one fails the task.
   */
  call(tool: string, args?: JsonObject, options?: { key?: string }): Promise<ToolResult>;
  /**
   * Resolves to the caller's checked answer, which is stored under `name` as a step's result is. Until there is one it
   * never settles: the task waits, and the answer runs the skill again from the top.
   */
  question<Answer = JsonObject>(
    name: string,
    text: string | Part[],
    options: { schema: StandardSchema<Answer> | JsonObject; from?: "person" },
  ): Promise<Answer>;
  /** Without a schema, resolves to what the caller said. */
  question(name: string, text: string | Part[], options?: { schema?: undefined; from?: "person" }): Promise<TextAnswer>;
  /** Asks the caller the question in a result of `call`. On the next turn, the same call takes the answer down. */
  relay(result: ToolResult): SkillOutcome;
  /** Tells the caller what is happening. */
  progress(text: string): void;
  /** Makes an artifact that is separate from the answer's text. Return or yield it. */
  artifact(artifact: SkillArtifact["artifact"]): SkillArtifact;
  /** Leaves the task waiting for an answer. */
  ask(question: string | Part[], options?: AskOptions): SkillOutcome;
  /** Declines the task. */
  reject(reason: string | Part[]): SkillOutcome;
  /** Completes the task with a status message and no further artifact. */
  done(status?: string | Part[]): SkillOutcome;
  /** Replies with a message and no task. Once the task has been announced, it completes the task instead. */
  reply(text: string | Part[]): SkillOutcome;
}

/** A code skill for `defineSkill`. Without `output`, `run` gives what any skill's does. */
export interface SkillDefinition<Input = JsonObject, Output = unknown, Result = SkillResult> extends SkillInfo {
  /** Checks `task.input`: a JSON Schema, or a Standard Schema such as Zod's, from which its type is inferred. */
  input?: StandardSchema<Input> | JsonObject;
  /** Checks the value that `run` returns, in the same way. */
  output?: StandardSchema<Output> | JsonObject;
  /** Runs one turn. */
  run(task: SkillTask<Input>): Result | Promise<Result>;
}

/**
 * Makes a skill whose `task.input` and result have the types of its schemas.
 *
 * @example
 * ```ts
 * import { defineSkill } from "@callcard/a2a";
 *
 * const half = defineSkill<{ n: number }, { half: number }>({
 *   name: "half",
 *   description: "Halves a number",
 *   input: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
 *   output: { type: "object", properties: { half: { type: "number" } }, required: ["half"] },
 *   run: (task) => ({ half: task.input.n / 2 }),
 * });
 * ```
 */
export function defineSkill<Input = JsonObject, Output = unknown>(
  definition: SkillDefinition<Input, Output, TypedSkillResult<NoInfer<Output>>> & { output: object },
): Skill;
/** Makes a skill whose `task.input` has the type of its schema. */
export function defineSkill<Input = JsonObject>(definition: SkillDefinition<Input> & { output?: undefined }): Skill;
/** Makes a skill that is instructions for a model. */
export function defineSkill(definition: ContentSkill): Skill;
export function defineSkill(definition: SkillInfo): Skill {
  return definition as Skill;
}
