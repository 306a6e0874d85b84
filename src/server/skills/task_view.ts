import { messageOf } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { AskOptions, SkillOutcome, SkillTask } from "../../toolkit/skill.ts";
import { askingPart } from "../answer_schemas.ts";
import { publishedSchema } from "../skill_types.ts";
import { copyOf } from "./copy.ts";
import { ownQuestionId, TEXT_SCHEMA } from "./questions.ts";
import type { SkillCall } from "./skill_call.ts";
import { ToolCalls } from "./tool_calls.ts";

function outcome(kind: SkillOutcome["kind"], said: string | Part[] = []): SkillOutcome {
  return { kind, parts: typeof said === "string" ? [{ text: said }] : said };
}

function ask(call: SkillCall, question: string | Part[], { auth, schema, from }: AskOptions = {}): SkillOutcome {
  const { kind, parts } = outcome(auth ? "auth-required" : "input-required", question);
  if (from !== undefined && from !== "person") throw new TypeError('The "from" of a question can only be "person"');
  if (!schema && !from) return { kind, parts };
  const id = ownQuestionId(call.turnNumber);
  try {
    const request = { id, schema: schema ? publishedSchema(schema, "input") : TEXT_SCHEMA, answerFrom: from };
    return { kind, parts: [...parts, askingPart(call.turn.taskId, request, schema)] };
  } catch (error) {
    throw new TypeError(`The "schema" of a question cannot be published: ${messageOf(error)}`);
  }
}

/**
 * A cancel or a handover rejects all of a skill's calls and steps at once. One that the skill has yet to await must not
 * end the process as an unhandled rejection.
 */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

const artifact: SkillTask["artifact"] = (artifact) => ({ kind: "artifact", artifact });
const reject: SkillTask["reject"] = (reason) => outcome("rejected", reason);
const done: SkillTask["done"] = (status) => outcome("completed", status);
const reply: SkillTask["reply"] = (text) => outcome("reply", text);

/** What a code skill is given. Every member is an own property and none needs `this`, so a skill can spread it. */
export class TaskView implements SkillTask {
  readonly id: string;
  readonly contextId: string;
  readonly input: JsonObject;
  readonly caller: SkillTask["caller"];
  readonly trace: SkillTask["trace"];
  readonly extensions: readonly string[];
  readonly acceptedOutputModes: readonly string[];
  readonly progress: SkillTask["progress"] = (text) => this.#call.turn.progress(String(text));
  readonly conversation: SkillTask["conversation"] = async () => (await this.#read().conversation()).tools;
  readonly contextMessages: SkillTask["contextMessages"] = () => this.#call.contextMessages();
  readonly addUsage: SkillTask["addUsage"] = (usage) => this.#call.addUsage(usage);
  readonly step: SkillTask["step"] = (name, work) => handled(this.#call.steps.run(name, work));
  readonly call: SkillTask["call"] = (tool, args = {}, options) =>
    handled(this.#toolCalls().forCode(tool, args, options?.key));
  readonly relay: SkillTask["relay"] = (result) => this.#toolCalls().relay(result);
  readonly ask: SkillTask["ask"] = (question, options) => ask(this.#call, question, options);
  readonly artifact = artifact;
  readonly reject = reject;
  readonly done = done;
  readonly reply = reply;
  declare readonly text: string;
  declare readonly answer: JsonObject | undefined;
  declare readonly metadata: JsonObject | undefined;
  declare readonly history: readonly Message[];
  declare readonly message: Message;
  declare readonly signal: AbortSignal;
  readonly #call: SkillCall;
  #calls: ToolCalls | undefined;
  #history: readonly Message[] | undefined;
  #metadata: JsonObject | undefined;

  /**
   * These cost more to make than a quick task does, or show what is new in the turn, so they are getters. A class's own
   * getters would not be spread.
   */
  static readonly #getters: Record<string, PropertyDescriptor & ThisType<TaskView>> = {
    text: {
      enumerable: true,
      get(): string {
        return textOfMessage(this.#read().history.at(-1)!);
      },
    },
    answer: {
      enumerable: true,
      get(): JsonObject | undefined {
        return this.#read().checked.answer;
      },
    },
    metadata: {
      enumerable: true,
      get(): JsonObject | undefined {
        return this.#metadata ??= copyOf(this.#read().turn.metadata);
      },
    },
    history: {
      enumerable: true,
      get(): readonly Message[] {
        this.#history ??= copyOf(this.#read().history);
        return this.#history;
      },
    },
    message: {
      enumerable: true,
      get(): Message {
        return this.history[this.history.length - 1];
      },
    },
    signal: {
      enumerable: true,
      get(): AbortSignal {
        return this.#call.turn.signal;
      },
    },
  };

  constructor(call: SkillCall) {
    const { turn, checked } = call;
    this.#call = call;
    this.id = turn.taskId;
    this.contextId = turn.contextId;
    this.input = (checked.input?.value ?? {}) as JsonObject;
    this.caller = turn.caller;
    this.trace = turn.trace;
    this.extensions = turn.extensions;
    this.acceptedOutputModes = turn.acceptedOutputModes;
    for (const name in TaskView.#getters) Object.defineProperty(this, name, TaskView.#getters[name]);
  }

  /** The call, for giving the skill something that differs from turn to turn. */
  #read(): SkillCall {
    this.#call.hasReadTurn = true;
    return this.#call;
  }

  #toolCalls(): ToolCalls {
    this.#calls ??= new ToolCalls(this.#call);
    return this.#calls;
  }
}

/** A caller's text parts are separate statements, not the chunks of a stream. */
function textOfMessage({ parts }: Message): string {
  return parts.length === 1 ? parts[0].text ?? "" : parts.flatMap((part) => part.text ?? []).join("\n");
}
