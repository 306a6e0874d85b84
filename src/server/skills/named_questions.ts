// `task.question`. A question without an answer never settles: a rejection could be caught, and the skill would go on
// as if it had one. The turn ends around the code that waits, and the next turn runs that code again from the top.
import { isObject } from "../../lib/json.ts";
import { Notifier } from "../../lib/notifier.ts";
import { type InputRequest, writeInputRequest } from "../../protocol/extensions/structured_input.ts";
import { isFile } from "../../protocol/file_content.ts";
import { QUESTION } from "../../protocol/markers.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { Detach } from "../../tool/detach.ts";
import type { QuestionOptions, TextAnswer } from "../../toolkit/skill.ts";
import type { RequestDetails } from "../records/record.ts";
import { INPUT_ID, namedQuestionOf, requestIn } from "./history.ts";
import { answerChecker, askedAt, checkAnswer, MustAsk, requestFor } from "./questions.ts";
import type { SkillRun } from "./skill_run.ts";
import { copyOf } from "./stored_json.ts";

interface StoredQuestion {
  /** Marks the messages that ask it. The name is not sent, since a step's is private. */
  id: string;
  /** The checked answer to a typed question. One that JSON cannot hold is parsed again from its message in each run. */
  answer?: unknown;
}

function never<T>(): Promise<T> {
  return new Promise(() => {});
}

/** A cancel or a handover rejects all calls and steps at once. One that is yet to be awaited must not end the process. */
export function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** Whether JSON gives the value back as it is, which it does not for a `Date`, a `Map` or a `bigint`. */
function isPlainJson(value: unknown): boolean {
  if (Array.isArray(value)) return value.every((item) => item !== undefined && isPlainJson(item));
  if (isObject(value)) return Object.getPrototypeOf(value) === Object.prototype && isPlainJson(Object.values(value));
  return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function textAnswerIn({ parts }: Message): TextAnswer {
  const text = parts.flatMap(({ text, data }) => text ?? (data === undefined ? [] : JSON.stringify(data))).join("\n");
  const files = copyOf(parts.filter(isFile));
  return files.length ? { text, files } : { text };
}

/** The questions of one run of a code skill, and the work that must not outrun them. */
export class NamedQuestions {
  /** True until the run reaches the question whose answer began it. The caller already has the output before that. */
  isRetracing: boolean;
  readonly #run: SkillRun;
  readonly #notifier = new Notifier();
  #names: Set<string> | undefined;
  /** How many steps, calls and checks are under way. They are stored before the turn ends, so that none is made twice. */
  #running = 0;
  /** Settles when the answers that are being checked have been. */
  #checks: Promise<void> | undefined;
  /** After a fault, the running work is not worth waiting for, and may never end. */
  #hasFailed = false;
  /** Once it is set, the skill gets no further. It throws what ends the turn. */
  #end: (() => Promise<never>) | undefined;
  /** Where each question was last asked in the task's messages, by id. */
  #places: Map<string, number> | undefined;

  constructor(run: SkillRun) {
    this.#run = run;
    this.isRetracing = run.answeredId !== undefined;
  }

  /** Those of the request that began the turn, and not of one that brought an answer, so that each run sees the same. */
  get request(): RequestDetails {
    const { turn, turnNumber, answeredId } = this.#run;
    return (answeredId && this.#run.steps.read<RequestDetails>(`request:${turnNumber}`)) || turn.request;
  }

  get hasAsked(): boolean {
    return !!this.#names || this.isHalted;
  }

  get isHalted(): boolean {
    return !!this.#end;
  }

  /** Starts a step or a call, unless a question is open. One that a running step may be waiting for always starts. */
  guard<T>(start: () => Promise<T>): Promise<T> {
    if ((!this.#end && !this.#checks) || this.#run.steps.isInStep) return this.#counted(start());
    // An answer that is being checked may yet be refused.
    return this.#end ? never() : handled(this.#checks!.then(() => this.guard(start)));
  }

  /** Gives the skill's result, unless it has left a question open. Then it throws `MustAsk`. */
  async resultOf<T>(running: Promise<T>): Promise<T> {
    const result = await Promise.race([running, this.#until(() => this.isHalted)]);
    if (this.hasAsked) await this.#until(() => !this.#running || this.#hasFailed);
    if (!this.#end) return result as T;
    try {
      // Nobody should be asked to approve work that has failed meanwhile.
      return await Promise.race([running.then(never<T>), this.#end()]);
    } finally {
      // The code that waits will never reach a `finally`, so this is how it learns to let go of what it holds.
      this.#run.output?.abort(new Detach("The turn has ended at a question"));
    }
  }

  ask(name: string, text: string | Part[], options: QuestionOptions = {}): Promise<unknown> {
    const { steps } = this.#run;
    try {
      const misused = (how: string): TypeError => new TypeError(`The question ${JSON.stringify(name)} ${how}`);
      if (typeof text !== "string" && !Array.isArray(text)) {
        throw misused("has no text; call task.question(name, text)");
      }
      if (steps.current !== undefined) throw misused("is inside a step, which could then never finish; ask it outside");
      const key = `question:${name}`;
      if (this.#names?.has(key)) throw misused("was already asked in this run; give each question its own name");
      (this.#names ??= new Set()).add(key);
      const stored = steps.read<StoredQuestion>(key);
      if (stored && stored.id === this.#run.answeredId) this.isRetracing = false;
      const place = stored && this.#placeOf(stored.id);
      if (stored && place !== undefined) return this.#answer(key, stored, place, text, options);
      if (!this.#end) this.#open(key, text, options);
    } catch (error) {
      this.#fail(error);
    }
    return never();
  }

  #open(key: string, text: string | Part[], options: QuestionOptions): void {
    const id = `question-${crypto.randomUUID()}`;
    const parts = this.#run.parts(this.#wordingOf(id, text, options).parts);
    this.#halt(async () => {
      const { steps, output, answeredId, turnNumber, turn } = this.#run;
      // The replay of an earlier turn asks nothing.
      await Promise.all([
        output && steps.write(key, { id } satisfies StoredQuestion),
        output && !answeredId && steps.write(`request:${turnNumber}`, turn.request),
      ]);
      throw new MustAsk("input-required", parts);
    });
  }

  /** The skill has just made the schema again, so its refinements hold in any process. */
  #answer(
    key: string,
    { id, answer }: StoredQuestion,
    place: number,
    text: string | Part[],
    options: QuestionOptions,
  ): Promise<unknown> {
    const { messages, steps } = this.#run;
    if (answer !== undefined) return Promise.resolve(answer);
    const { request, parts } = this.#wordingOf(id, text, options);
    if (!request) return Promise.resolve(textAnswerIn(messages[place + 1]));
    const check = async (): Promise<unknown> => {
      const asked = { ...askedAt(messages, place, request), question: { ...messages[place], parts } };
      const checker = answerChecker(options.schema ?? Object(request.schema));
      // A refinement may make a call, which must not wait for the check that it is part of.
      const { value } = await steps.inside(key, () => checkAnswer(asked, checker));
      if (isPlainJson(value)) await steps.write(key, { id, answer: copyOf(value) } satisfies StoredQuestion);
      return value;
    };
    // It begins after what is started beside it, which a runtime without an async context would take for a part of it.
    const checking = Promise.resolve().then(check).then((value) => ({ value }), (error) => this.#fail(error));
    const checks: Promise<void> = this.#checks = Promise.all([this.#checks, this.#counted(checking)]).then(() => {
      if (this.#checks === checks) this.#checks = undefined;
    });
    return checks.then(() => checking).then((checked) => checked ? checked.value : never());
  }

  #counted<T>(work: Promise<T>): Promise<T> {
    this.#running++;
    work.catch(() => {}).then(() => (this.#running--, this.#notifier.notify()));
    return work;
  }

  async #until(isSo: () => boolean): Promise<void> {
    while (!isSo()) await this.#notifier.notified();
  }

  #wordingOf(id: string, text: string | Part[], options: QuestionOptions): { request?: InputRequest; parts: Part[] } {
    const request = requestFor(id, options);
    const [first = { text: "" }, ...rest] = typeof text === "string" ? [{ text }] : text;
    const marked = { ...first, metadata: { ...first.metadata, [QUESTION]: id } };
    return { request, parts: [marked, ...rest, ...request ? [writeInputRequest(request)] : []] };
  }

  #placeOf(id: string): number | undefined {
    if (this.#places) return this.#places.get(id);
    this.#places = new Map();
    for (const [place, message] of this.#run.messages.entries()) {
      // An approval of input that had to be given again is none of the new input.
      if (requestIn(message)?.id === INPUT_ID) this.#places.clear();
      const asked = namedQuestionOf(message);
      if (asked) this.#places.set(asked, place);
    }
    return this.#places.get(id);
  }

  /** A refused answer or a fault takes the place of any question that the run had come to. */
  #fail(error: unknown): void {
    this.#hasFailed ||= !(error instanceof MustAsk);
    this.#halt(() => Promise.reject(error));
  }

  #halt(end: () => Promise<never>): void {
    this.#end = end;
    this.#notifier.notify();
  }
}
