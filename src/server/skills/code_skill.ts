// Runs a skill that is code: the task that it is given, and what becomes of the values that it gives.
import { isObject, type JsonObject } from "../../lib/json.ts";
import { sizeOf } from "../../lib/size.ts";
import { partOfFile } from "../../protocol/file_content.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { AskOptions, CodeSkill, SkillArtifact, SkillOutcome, SkillTask } from "../../toolkit/skill.ts";
import { askingPart } from "../answer_schemas.ts";
import type { Ending } from "../turn/writer.ts";
import { contextMessages } from "./context_messages.ts";
import { shownHistory } from "./history.ts";
import { handled, NamedQuestions } from "./named_questions.ts";
import { requestFor } from "./questions.ts";
import type { SkillRun } from "./skill_run.ts";
import { copyOf } from "./stored_json.ts";
import { ToolCalls } from "./tool_calls.ts";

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
  readonly progress: SkillTask["progress"] = (text) => {
    if (!this.#questions.isRetracing) this.#run.output?.progress(String(text));
  };
  readonly conversation: SkillTask["conversation"] = async () => (await this.#read.conversation()).tools;
  readonly contextMessages: SkillTask["contextMessages"] = () => contextMessages(this.#run.server, this.#run.turn);
  readonly addUsage: SkillTask["addUsage"] = (usage) => this.#run.turn.addUsage(usage);
  readonly step: SkillTask["step"] = (name, work) => this.#questions.guard(() => this.#run.steps.run(name, work));
  readonly call: SkillTask["call"] = (tool, args = {}, options) => {
    const [given, key] = [handled(argumentsOf(args)), options?.key];
    return this.#questions.guard(() => this.#tools.forCode(tool, given, key));
  };
  readonly question =
    ((...args: Parameters<NamedQuestions["ask"]>) => this.#questions.ask(...args)) as SkillTask["question"];
  readonly relay: SkillTask["relay"] = (result) => this.#tools.relay(result);
  readonly ask: SkillTask["ask"] = (question, options) => ask(this.#run, question, options);
  readonly artifact: SkillTask["artifact"] = (artifact) => ({ kind: "artifact", artifact });
  readonly reject: SkillTask["reject"] = (reason) => outcome("rejected", reason);
  readonly done: SkillTask["done"] = (status) => outcome("completed", status);
  readonly reply: SkillTask["reply"] = (text) => outcome("reply", text);
  readonly #run: SkillRun;
  readonly #questions: NamedQuestions;
  #calls: ToolCalls | undefined;
  #history: readonly Message[] | undefined;
  #metadata: JsonObject | undefined;

  constructor(run: SkillRun, questions: NamedQuestions) {
    const { turn } = run;
    this.#run = run;
    this.#questions = questions;
    this.id = turn.taskId;
    this.contextId = turn.contextId;
    this.input = (run.checked?.input?.value ?? {}) as JsonObject;
    this.caller = turn.caller;
    this.trace = turn.trace;
    this.extensions = turn.lease.extensions ?? [];
    this.acceptedOutputModes = questions.request.acceptedOutputModes ?? [];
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
    this.#run.hasReadTurn = true;
    return this.#metadata ??= copyOf(this.#questions.request.metadata);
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

/** Copies them at once, since the skill may fill the same object for its next call. */
async function argumentsOf(given: JsonObject): Promise<JsonObject> {
  const args = JSON.parse(JSON.stringify(given));
  if (!hasFile(given?.files)) return args;
  return { ...args, files: JSON.parse(JSON.stringify(await withFilesRead(given.files))) };
}

function outcome(kind: SkillOutcome["kind"], said: string | Part[] = []): SkillOutcome {
  return { kind, parts: typeof said === "string" ? [{ text: said }] : said };
}

function ask(run: SkillRun, question: string | Part[], options: AskOptions = {}): SkillOutcome {
  const { kind, parts } = outcome(options.auth ? "auth-required" : "input-required", question);
  const request = requestFor(`ask-${run.turnNumber}`, options);
  return { kind, parts: request ? [...parts, askingPart(run.turn.taskId, request, options.schema)] : parts };
}

/** Text that is ready now ends the turn with no promise, and before its writer has had to set a timer. */
export function runCodeSkill(skill: CodeSkill, run: SkillRun): Ending | Promise<Ending> {
  const questions = new NamedQuestions(run);
  const result = skill.run(new TaskView(run, questions));
  if (typeof result === "string" && !questions.hasAsked) return endWith(result, run);
  return valueOf(result, run, questions).then((last) => endWith(last, run));
}

/** Adds what a stream yields to the answer, and gives its outcome, or the value that it returns and `for await` drops. */
async function valueOf(given: unknown, run: SkillRun, questions: NamedQuestions): Promise<unknown> {
  const { turn } = run;
  /** What an earlier run yielded too, provided that this one comes to the same question. */
  const retraced: unknown[] = [];

  async function drain(): Promise<unknown> {
    let result = await given;
    // A stream's iterator cannot be ended while it waits, but a pipe can.
    if (result instanceof ReadableStream) result = result.pipeThrough(new TransformStream(), { signal: turn.signal });
    if (!isObject(result) || !(Symbol.asyncIterator in result)) return result;
    const items = (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
    try {
      while (!turn.isOver && !questions.isHalted) {
        const { done, value } = await items.next();
        if (done || isOutcome(value) || questions.isHalted) return value;
        const item = hasFile(value) ? await withFilesRead(value) : value;
        if (questions.isRetracing) {
          turn.countBytes(sizeOf(item));
          retraced.push(item);
        } else accept(item, run);
        const backpressure = turn.backpressure();
        if (backpressure) await backpressure;
      }
    } finally {
      await items.return?.();
    }
  }

  try {
    const last = await questions.resultOf(drain());
    return hasFile(last) ? await withFilesRead(last) : last;
  } finally {
    // The code took another way, so there is no telling how much of its output the caller has.
    if (questions.isRetracing) retraced.forEach((item) => accept(item, run));
  }
}

function hasFile(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasFile);
  return isArtifact(value) ? hasFile(value.artifact.parts) : value instanceof Blob;
}

/** A skill's value, with each `File` in it as a part. */
async function withFilesRead(value: unknown): Promise<unknown> {
  if (Array.isArray(value)) return await Promise.all(value.map(withFilesRead));
  if (!isArtifact(value)) return value instanceof Blob ? await partOfFile(value) : value;
  return { ...value, artifact: { ...value.artifact, parts: await withFilesRead(value.artifact.parts) } };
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
