// Runs a skill that is code: the task that it is given, and what becomes of the values that it gives.
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { AskOptions, CodeSkill, SkillArtifact, SkillOutcome, SkillTask } from "../../toolkit/skill.ts";
import { askingPart } from "../answer_schemas.ts";
import { publishedSchema } from "../skill_types.ts";
import { contextMessages } from "./conversation.ts";
import { shownHistory } from "./history.ts";
import { TEXT_SCHEMA } from "./questions.ts";
import type { SkillRun } from "./skill_run.ts";
import { copyOf } from "./stored_json.ts";
import { ToolCalls } from "./tool_calls.ts";
import type { Ending } from "./turn.ts";

const OUTCOMES: unknown[] = ["input-required", "auth-required", "rejected", "completed", "reply"];

/** The functions are bound, so that a skill can take them from its task by destructuring. */
class TaskView implements SkillTask {
  readonly id: string;
  readonly contextId: string;
  readonly input: JsonObject;
  readonly caller: SkillTask["caller"];
  readonly trace: SkillTask["trace"];
  readonly extensions: readonly string[];
  readonly acceptedOutputModes: readonly string[];
  readonly progress: SkillTask["progress"] = (text) => this.#run.output?.progress(String(text));
  readonly conversation: SkillTask["conversation"] = async () => (await this.#read.conversation()).tools;
  readonly contextMessages: SkillTask["contextMessages"] = () => contextMessages(this.#run.server, this.#run.turn);
  readonly addUsage: SkillTask["addUsage"] = (usage) => this.#run.addUsage(usage);
  readonly step: SkillTask["step"] = (name, work) => handled(this.#run.steps.run(name, work));
  readonly call: SkillTask["call"] = (tool, args, options) => handled(this.#tools.forCode(tool, args, options?.key));
  readonly relay: SkillTask["relay"] = (result) => this.#tools.relay(result);
  readonly ask: SkillTask["ask"] = (question, options) => ask(this.#run, question, options);
  readonly artifact: SkillTask["artifact"] = (artifact) => ({ kind: "artifact", artifact });
  readonly reject: SkillTask["reject"] = (reason) => outcome("rejected", reason);
  readonly done: SkillTask["done"] = (status) => outcome("completed", status);
  readonly reply: SkillTask["reply"] = (text) => outcome("reply", text);
  readonly #run: SkillRun;
  #calls: ToolCalls | undefined;
  #history: readonly Message[] | undefined;
  #metadata: JsonObject | undefined;

  constructor(run: SkillRun) {
    const { turn } = run;
    this.#run = run;
    this.id = turn.taskId;
    this.contextId = turn.contextId;
    this.input = (run.checked?.input?.value ?? {}) as JsonObject;
    this.caller = turn.caller;
    this.trace = turn.trace;
    this.extensions = turn.extensions;
    this.acceptedOutputModes = turn.acceptedOutputModes;
  }

  /** A caller's text parts are separate statements, not the chunks of a stream. */
  get text(): string {
    const { parts } = shownHistory(this.#read.messages).at(-1)!;
    return parts.length === 1 ? parts[0].text ?? "" : parts.flatMap((part) => part.text ?? []).join("\n");
  }

  get history(): readonly Message[] {
    return this.#history ??= copyOf(shownHistory(this.#read.messages));
  }

  get message(): Message {
    return this.history.at(-1)!;
  }

  get answer(): JsonObject | undefined {
    return this.#read.checked?.answer;
  }

  get metadata(): JsonObject | undefined {
    return this.#metadata ??= copyOf(this.#read.turn.metadata);
  }

  get signal(): AbortSignal {
    return this.#run.turn.signal;
  }

  /** The run, for giving the skill something that differs from turn to turn. */
  get #read(): SkillRun {
    this.#run.hasReadTurn = true;
    return this.#run;
  }

  get #tools(): ToolCalls {
    return this.#calls ??= new ToolCalls(this.#run);
  }
}

/** A cancel or a handover rejects all calls and steps at once. One that is yet to be awaited must not end the process. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

function outcome(kind: SkillOutcome["kind"], said: string | Part[] = []): SkillOutcome {
  return { kind, parts: typeof said === "string" ? [{ text: said }] : said };
}

function ask(run: SkillRun, question: string | Part[], { auth, schema, from }: AskOptions = {}): SkillOutcome {
  const { kind, parts } = outcome(auth ? "auth-required" : "input-required", question);
  if (from !== undefined && from !== "person") throw new TypeError('The "from" of a question can only be "person"');
  if (!schema && !from) return { kind, parts };
  const id = `ask-${run.turnNumber}`;
  try {
    const request = { id, schema: schema ? publishedSchema(schema, "input") : TEXT_SCHEMA, answerFrom: from };
    return { kind, parts: [...parts, askingPart(run.turn.taskId, request, schema)] };
  } catch (error) {
    throw new TypeError(`The "schema" of a question cannot be published: ${messageOf(error)}`);
  }
}

/** Text that is ready now ends the turn with no promise, and before its writer has had to set a timer. */
export function runCodeSkill(skill: CodeSkill, run: SkillRun): Ending | Promise<Ending> {
  const result = skill.run(new TaskView(run));
  return typeof result === "string" ? endWith(result, run) : lastValue(result, run).then((last) => endWith(last, run));
}

/** Adds what a stream yields to the answer, and gives its outcome, or the value that it returns and `for await` drops. */
async function lastValue(given: unknown, run: SkillRun): Promise<unknown> {
  const { turn } = run;
  let result = await given;
  // A stream's iterator cannot be ended while it waits, but a pipe can.
  if (result instanceof ReadableStream) result = result.pipeThrough(new TransformStream(), { signal: turn.signal });
  if (!isObject(result) || !(Symbol.asyncIterator in result)) return result;
  const items = (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  try {
    while (!turn.isOver) {
      const { done, value } = await items.next();
      if (done || isOutcome(value)) return value;
      accept(value, run);
      const backpressure = turn.backpressure();
      if (backpressure) await backpressure;
    }
  } finally {
    await items.return?.();
  }
}

function endWith(last: unknown, run: SkillRun): Ending | Promise<Ending> {
  const { output } = run.types;
  if (output && !isOutcome(last)) return run.completeWith(last, output);
  run.beginEnding();
  const ending = accept(last, run) ?? { state: "completed" };
  run.close();
  if (!output || ending.state !== "completed") return ending;
  throw new TypeError(
    `Skill "${run.turn.skillName}" has an "output", so it must return that value, not task.done or task.reply`,
  );
}

/** Adds one value from the skill to its answer, or gives the ending that the value stands for. */
function accept(value: unknown, run: SkillRun): Ending | undefined {
  if (isOutcome(value)) {
    const said = run.parts(value.parts);
    return value.kind === "reply" ? { state: "completed", said, direct: said.length > 0 } : { state: value.kind, said };
  }
  if (isArtifact(value)) run.addArtifact(value.artifact);
  else if (Array.isArray(value) && value.some(isArtifact)) value.forEach((item) => accept(item, run));
  else if (value !== undefined && value !== null) run.append(value);
}

function isArtifact(value: unknown): value is SkillArtifact {
  return isObject(value) && value.kind === "artifact";
}

/** The value of an `output` may have a `kind` of its own. */
function isOutcome(value: unknown): value is SkillOutcome {
  return isObject(value) && OUTCOMES.includes(value.kind) && Array.isArray(value.parts);
}
