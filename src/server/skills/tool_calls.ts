// A skill's tool calls, stored so that a later run of the task goes on with each one and starts none again.
import { digestOf } from "../../lib/digest.ts";
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
import type { ToolContext, ToolMetadata, ToolResult } from "../../tool/tool.ts";
import type { SkillOutcome } from "../../toolkit/skill.ts";
import { labelOf } from "../skill_types.ts";
import { TaskError } from "../turn/task_error.ts";
import { turnsIn } from "./history.ts";
import { answerGoingDown, isQuestion, questionGoingUp, signInAgain } from "./relay.ts";
import type { SkillRun } from "./skill_run.ts";
import { applyChange, hasEnded, packResult, resultOf, type StoredCall, tryCall } from "./stored_call.ts";
import { copyOf, withChange } from "./stored_json.ts";

/** The metadata that it takes to go on from a result that only a model reads: to relay its question, and answer that. */
const FOR_MODEL = [
  ...["agent", "taskId", "state", "code", "next", "advice"],
  ...["question", "questionId", "questionParts", "schema", "answerFrom", "askedBy"],
];

interface CallRequest extends Pick<StoredCall, "digest" | "steps"> {
  /** The name of the step that it is stored in. */
  place: string;
  tool: string;
  args: JsonObject;
  ctx: ToolContext;
  isForModel?: boolean;
  isInStep: boolean;
}

/** A call's own name holds all of its arguments, so it is stored under a digest. */
async function placeOf(name: string): Promise<string> {
  return `call:${(await digestOf(name)).slice(0, 24)}`;
}

/** Makes JSON that does not depend on the order of an object's members. */
function sorted(_key: string, item: unknown): unknown {
  return isObject(item) ? Object.fromEntries(Object.keys(item).sort().map((key) => [key, item[key]])) : item;
}

export class ToolCalls {
  readonly #run: SkillRun;
  /** The names of the calls made in this run. */
  readonly #made = new Set<string>();
  /** For each call, a number below which all of its names are taken, so that a repeat need not count up from 0. */
  readonly #counts = new Map<string, number>();
  /** For the metadata of each question in this run, the id under which to relay it. */
  readonly #refs = new Map<ToolMetadata | undefined, string>();

  constructor(run: SkillRun) {
    this.#run = run;
  }

  /** `task.call`. A call that fails before its remote task has ended is not over: making it again goes on with it. */
  async forCode(called: string, given: Promise<JsonObject>, key?: string): Promise<ToolResult> {
    const { steps, turn, hasReadTurn } = this.#run;
    const { current, possible, isInStep } = steps;
    const { name: tool, args } = this.targetOf(called, await given);
    // A later run skips a stored step with the calls in it, so those are numbered apart.
    const scope = current === undefined ? "code" : `step:${current}`;
    const call = JSON.stringify([scope, tool, args]);
    const name = key === undefined ? this.#nextName(call) : JSON.stringify(["key", key]);
    const misused = (how: string): TaskError =>
      new TaskError(`The "key" ${JSON.stringify(key)} ${how}; give each call its own`);
    if (key !== undefined && this.#made.has(name)) throw misused("was already used in this run");
    this.#made.add(name);
    const digest = key === undefined ? undefined : await placeOf(JSON.stringify([tool, args], sorted));
    const place = await placeOf(name);
    const found = steps.read<StoredCall>(place);
    if (found && found.digest !== digest) throw misused("was given to another call");
    if (found?.result && key === undefined && this.#mayBeNew(found, hasReadTurn)) {
      const advice = 'give task.call a "key": the same one for the same call, and another for a new one';
      const problem = "as it did before, and may mean that call or a new one, so nothing was sent";
      throw new TaskError(`The skill calls ${JSON.stringify(tool)} ${problem}; ${advice}`);
    }
    const ctx = { signal: turn.signal };
    const result = await this.make({ place, tool, args, ctx, digest, steps: possible, isInStep });
    if (hasEnded(result)) return result;
    this.#made.delete(name);
    if (key === undefined) this.#counts.set(call, Math.min(this.#counts.get(call)!, Number(name.slice(call.length))));
    return result;
  }

  /** Where a call in the model's reply that `scope` names is stored. */
  placeIn(scope: string, tool: string, args: JsonObject): Promise<string> {
    return placeOf(this.#nextName(JSON.stringify([scope, tool, args])));
  }

  /** A searchable toolkit's `call_tool` stands for another tool, which is the one to wait for, answer or cancel. */
  targetOf(name: string, args: JsonObject): { name: string; args: JsonObject } {
    return this.#run.server.toolkit.get(name)?.target?.(args) ?? { name, args };
  }

  /** `task.relay`. The skill may have copied the result. Two agents may use the same ids, so a copy must fit only one. */
  relay(result: ToolResult): SkillOutcome {
    const { metadata } = result;
    const keys = ["agent", "taskId", "questionId"] as const;
    const alike = [...this.#refs].filter(([other]) => keys.every((key) => other?.[key] === metadata?.[key]));
    const ref = this.#refs.get(metadata) ?? (alike.length === 1 && alike[0][1]);
    if (ref && isQuestion(result)) return questionGoingUp(ref, result);
    throw new TypeError('task.relay takes a result of task.call that has "metadata.question"');
  }

  /** Gives a stored call, and brings back what it left in this turn and a crash lost: its notes and its files. */
  async restore(place: string): Promise<StoredCall | undefined> {
    const { tools } = await this.#run.conversation();
    const stored = this.#run.steps.read<StoredCall>(place);
    if (stored?.at !== this.#run.messages.length) return stored;
    applyChange(tools, stored.change);
    this.#forward(stored.id, resultOf(stored));
    return stored;
  }

  /** Gives the call's stored result, or else makes the call or goes on with it. Throws `MustAsk` if it lacks a token. */
  async make(request: CallRequest): Promise<ToolResult> {
    const { steps, turn, checked, messages: { length: at } } = this.#run;
    const found = await this.restore(request.place);
    const earlier = found && resultOf(found);
    // The answer that this turn brought for the call's question, unless it has already gone down.
    const answer = found?.ref === checked?.relayed?.ref && found?.at !== at ? checked?.relayed : undefined;
    this.#run.restoredParts.push(listOf(earlier?.metadata?.parts));
    if (earlier && !answer) return this.#relayable(earlier, found.ref);

    const isResent = !!found && !earlier;
    const stored: StoredCall = isResent ? { ...found, at } : {
      id: found?.id ?? crypto.randomUUID(),
      at,
      digest: request.digest,
      steps: request.steps,
      ref: found?.ref,
      messageId: crypto.randomUUID(),
      conversation: found?.conversation && withChange(found.conversation, found.change),
      reply: earlier && answer && answerGoingDown(answer, earlier),
      isUnsent: true,
    };
    const release = await turn.delayHandover(request);
    // Once the remote task's id is stored, another run can wait for it.
    if (stored.taskId) release();
    async function save(): Promise<void> {
      const isNamed = !!stored.taskId;
      await steps.write(request.place, copyOf(stored));
      if (isNamed) release();
    }
    try {
      const result = await tryCall(this.#run, { ...request, stored, isResent, save });
      turn.signal.throwIfAborted();
      // The caller's next message would bring the token, unless this one came without.
      const lacksToken = result.metadata?.code === "CALLER_TOKEN_MISSING" && !!turn.caller &&
        (this.#run.isRerun || !!turn.caller.token);
      // A model decides for itself whether to try again, so it is always given the same result.
      const isKept = !lacksToken && (request.isForModel || hasEnded(result));
      if (isKept) this.#keep(stored, result, request);
      if (isKept || stored.isUnsent) await save();
      if (lacksToken) throw signInAgain();
      if (isKept) this.#forward(stored.id, result);
      return this.#relayable(result, stored.ref);
    } finally {
      release();
    }
  }

  /** The same call made again in a run is another one, with the next number. */
  #nextName(call: string): string {
    let count = this.#counts.get(call) ?? 0;
    while (this.#made.has(call + count)) count++;
    this.#counts.set(call, count);
    this.#made.add(call + count);
    return call + count;
  }

  /** Whether the skill has read a message that came after the stored call, or that call's step may now be skipped. */
  #mayBeNew({ at, steps: names = [] }: StoredCall, hasReadTurn: boolean): boolean {
    const { messages, turnNumber, steps } = this.#run;
    return (hasReadTurn && turnsIn(messages.slice(0, at)) !== turnNumber) || names.some((name) => steps.isDone(name));
  }

  #relayable(result: ToolResult, ref: string | undefined): ToolResult {
    if (ref && isQuestion(result)) this.#refs.set(result.metadata, ref);
    return result;
  }

  #keep(stored: StoredCall, result: ToolResult, { isForModel }: CallRequest): void {
    const { output, isError, metadata = {} } = result;
    const isRepeated = metadata.questionId !== undefined && metadata.questionId === stored.reply?.questionId;
    if (!isRepeated) stored.ref = isQuestion(result) ? `relay-${crypto.randomUUID()}` : undefined;
    const keys = this.#run.skill?.forward ? [...FOR_MODEL, "attachments"] : FOR_MODEL;
    const forModel = Object.fromEntries(keys.map((key) => [key, metadata[key]]));
    stored.result = packResult(isForModel ? { output, isError, metadata: forModel } : result);
    // Only an answer to its question will send anything more.
    if (!stored.ref) delete stored.conversation;
    delete stored.reply;
  }

  #forward(id: string, result: ToolResult | undefined): void {
    const { attachments = [], agent } = result?.metadata ?? {};
    if (!this.#run.skill?.forward || !attachments.length) return;
    // Only this skill's own result may carry the media type of its output.
    const own = this.#run.types.output?.mediaType;
    const parts = attachments.map((part) =>
      own && labelOf(part) === own ? { ...part, mediaType: "application/json" } : part
    );
    this.#run.addArtifact({ artifactId: `forwarded-${id}`, name: agent, parts });
  }
}
