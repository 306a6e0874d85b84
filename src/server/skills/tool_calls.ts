// A skill's tool calls, stored so that a later run of the task goes on with each one and starts none again.
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { ToolContext, ToolMetadata, ToolResult } from "../../tool/tool.ts";
import type { SkillOutcome } from "../../toolkit/skill.ts";
import { labelOf } from "../skill_types.ts";
import { copyOf } from "./copy.ts";
import { answerGoingDown, type DownwardReply, isQuestion, questionGoingUp, signInAgain } from "./relay.ts";
import { hasEnded, sendCall, type StoredSend } from "./send_call.ts";
import type { SkillCall } from "./skill_call.ts";
import { packResult, resultForModel, type StoredResult, unpackResult } from "./stored_result.ts";
import { TaskError } from "./task_error.ts";
import { withChange } from "./tool_notes.ts";
import type { Ending } from "./turn.ts";

/** What tells a code skill's stored call from a new one with the same name. */
interface CallOrigin {
  /** With a `key`: the digest of its tool and arguments. */
  digest?: string;
  /** Without one: the steps that may have made it, on a runtime that cannot tell. */
  steps?: string[];
}

interface StoredCall extends StoredSend {
  /** Names the artifact that is forwarded. */
  id: string;
  /** The length of the task's history when the call last changed, which tells one turn from the next. */
  at: number;
  origin?: CallOrigin;
  result?: StoredResult;
  /** The id under which the result's question is relayed. */
  ref?: string;
}

interface CallRequest {
  /** The name of its step. */
  key: string;
  tool: string;
  args: JsonObject;
  ctx: ToolContext;
  isForModel: boolean;
  isInStep: boolean;
  origin?: CallOrigin;
}

/** Thrown by `task.call` when the call needs the caller's token, which this run does not have. */
export class SignInNeeded extends Error {
  override name = "SignInNeeded";
  override message = "The task needs its caller's token again; let this error end the turn";
  readonly ending: Ending = { state: "auth-required", said: signInAgain().parts };
}

/** The name of a call's step. A call's own name holds all of its arguments. */
async function keyOf(name: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(name)));
  return `call:${btoa(String.fromCharCode(...digest.slice(0, 18)))}`;
}

/** JSON that does not depend on the order of an object's members. */
function sortedJson(value: unknown): string {
  return JSON.stringify(
    value,
    (_, item) => isObject(item) ? Object.fromEntries(Object.keys(item).sort().map((key) => [key, item[key]])) : item,
  );
}

export class ToolCalls {
  readonly #call: SkillCall;
  /** The calls made in this run. The same call made again is another one, with the next number. */
  readonly #made = new Set<string>();
  /** For the metadata of each question in this run, the id under which to relay it. */
  readonly #refs = new Map<ToolMetadata | undefined, string>();

  constructor(call: SkillCall) {
    this.#call = call;
  }

  /** `task.call`. A call that fails before its remote task has ended is not over: making it again goes on with it. */
  async forCode(called: string, given: JsonObject, key?: string): Promise<ToolResult> {
    const { steps, turn, hasReadTurn } = this.#call;
    const { current, possible, isInStep } = steps;
    // The arguments are read after a wait, by when the skill may have filled the same object for its next call.
    const { name: tool, args } = this.targetOf(called, JSON.parse(JSON.stringify(given)));
    // A later run skips a stored step with the calls in it, so those are numbered apart.
    const scope = current === undefined ? "code" : `step:${current}`;
    const name = key === undefined ? this.#nameOf(scope, tool, args) : this.#nameOfKey(key);
    const origin: CallOrigin = key === undefined
      ? { steps: possible }
      : { digest: await keyOf(sortedJson([tool, args])) };
    const request = { key: await keyOf(name), tool, args, origin, ctx: { signal: turn.signal }, isInStep };
    const found = steps.read<StoredCall>(request.key);
    if (found && found.origin?.digest !== origin.digest) {
      throw new TaskError(`The "key" ${JSON.stringify(key)} was given to another call; give each call its own`);
    }
    if (found?.result && key === undefined && this.#mayBeNew(found, hasReadTurn)) {
      throw new TaskError(
        `The skill calls ${
          JSON.stringify(tool)
        } as it did before, and may mean that call or a new one, so nothing was ` +
          'sent; give task.call a "key": the same one for the same call, and another for a new one',
      );
    }
    const result = await this.#run({ ...request, isForModel: false });
    if (!hasEnded(result)) this.#made.delete(name);
    if (this.lacksToken(result)) throw new SignInNeeded();
    return result;
  }

  /** A call in the model's reply that `scope` names. Its `key` is for `restore`. */
  async forModel(
    scope: string,
    tool: string,
    args: JsonObject,
    ctx: ToolContext,
  ): Promise<{ key: string; result: ToolResult }> {
    const key = await keyOf(this.#nameOf(scope, tool, args));
    return { key, result: await this.#run({ key, tool, args, ctx, isForModel: true, isInStep: false }) };
  }

  /** A searchable toolkit's `call_tool` stands for another tool, which is the one to wait for, answer or cancel. */
  targetOf(name: string, args: JsonObject): { name: string; args: JsonObject } {
    return this.#call.server.toolkit.get(name)?.target?.(args) ?? { name, args };
  }

  /** `task.relay`. */
  relay(result: ToolResult): SkillOutcome {
    const ref = this.#refs.get(result.metadata) ?? this.#refOfCopy(result);
    if (ref && isQuestion(result)) return questionGoingUp(ref, result);
    throw new TypeError('task.relay takes a result of task.call that has "metadata.question"');
  }

  /** Whether the caller's next message would bring what the call lacked. It would not if this one brought no token. */
  lacksToken({ metadata }: ToolResult): boolean {
    const { isRerun, caller } = this.#call.turn;
    return metadata?.code === "CALLER_TOKEN_MISSING" && !!caller && (isRerun || !!caller.token);
  }

  /** Brings back what a call left in this turn, and a crash lost: its notes in the conversation and its files. */
  async restore(key: string): Promise<void> {
    const stored = this.#call.steps.read<StoredCall>(key);
    if (stored?.at !== this.#call.turn.history.length) return;
    const conversation = await this.#call.conversation();
    conversation.apply(stored.change);
    if (stored.result) this.#forward(stored.id, unpackResult(stored.result));
  }

  /** Finds a result that the skill has copied. Two agents may use the same ids, so it must fit only one question. */
  #refOfCopy({ metadata }: ToolResult): string | undefined {
    const keys = ["agent", "taskId", "questionId"] as const;
    const matches = [...this.#refs].filter(([other]) => keys.every((key) => other?.[key] === metadata?.[key]));
    return matches.length === 1 ? matches[0][1] : undefined;
  }

  #nameOf(scope: string, tool: string, args: JsonObject): string {
    const call = JSON.stringify([scope, tool, args]);
    let count = 0;
    while (this.#made.has(call + count)) count++;
    this.#made.add(call + count);
    return call + count;
  }

  #nameOfKey(key: string): string {
    const name = JSON.stringify(["key", key]);
    if (this.#made.has(name)) {
      throw new TaskError(`The "key" ${JSON.stringify(key)} was already used in this run; give each call its own`);
    }
    this.#made.add(name);
    return name;
  }

  /**
   * Whether an equal call may be a new one: the skill has read a message that came after the stored call, or the stored
   * call may belong to a step that is now skipped.
   */
  #mayBeNew({ at, origin }: StoredCall, hasReadTurn: boolean): boolean {
    if (hasReadTurn && !this.#call.isInThisTurn(at)) return true;
    return !!origin?.steps?.some((name) => this.#call.steps.isDone(name));
  }

  /** The answer that this turn brought for the call's question, unless it has already gone down. */
  #replyFor(stored: StoredCall | undefined): DownwardReply | undefined {
    const { checked: { relayed }, turn } = this.#call;
    const isAnswered = relayed && stored?.ref === relayed.ref && stored.at !== turn.history.length;
    return isAnswered && stored.result ? answerGoingDown(relayed, unpackResult(stored.result)) : undefined;
  }

  /** Gives the call's stored result, or else makes the call or goes on with it. */
  async #run(request: CallRequest): Promise<ToolResult> {
    const { steps, turn } = this.#call;
    const conversation = await this.#call.conversation();
    const found = steps.read<StoredCall>(request.key);
    const reply = this.#replyFor(found);
    if (found) await this.restore(request.key);
    if (found?.result && !reply) {
      const result = unpackResult(found.result);
      if (found.ref) this.#refs.set(result.metadata, found.ref);
      return result;
    }

    const isResent = !!found && !reply;
    const at = turn.history.length;
    const stored: StoredCall = isResent ? { ...found, at } : {
      id: found?.id ?? crypto.randomUUID(),
      at,
      origin: request.origin,
      isUnsent: true,
      ref: found?.ref,
      messageId: crypto.randomUUID(),
      conversation: withChange(found?.conversation ?? conversation.tools, found?.change),
      reply,
    };
    const release = await turn.delayHandover(request);
    // Once the remote task's id is stored, another run can wait for it.
    if (stored.taskId) release();
    async function save(): Promise<void> {
      const isNamed = !!stored.taskId;
      await steps.write(request.key, copyOf(stored));
      if (isNamed) release();
    }
    try {
      const result = await sendCall(this.#call, { ...request, stored, isResent, save });
      turn.signal.throwIfAborted();
      // A model decides for itself whether to try again, so it is always given the same result.
      const isKept = !this.lacksToken(result) && (request.isForModel || hasEnded(result));
      if (isKept) await this.#keep(request, stored, result);
      else if (stored.isUnsent) await save();
      return result;
    } finally {
      release();
    }
  }

  /** Stores a call's result, and forwards its files. */
  async #keep({ key, isForModel }: CallRequest, stored: StoredCall, result: ToolResult): Promise<void> {
    const { steps, skill } = this.#call;
    const { questionId } = result.metadata ?? {};
    const isRepeated = questionId !== undefined && questionId === stored.reply?.questionId;
    if (!isRepeated) stored.ref = isQuestion(result) ? `relay-${crypto.randomUUID()}` : undefined;
    if (stored.ref) this.#refs.set(result.metadata, stored.ref);
    stored.result = packResult(isForModel ? resultForModel(result, { isForwarded: !!skill?.forward }) : result);
    // Only an answer to its question will send anything more.
    if (!stored.ref) stored.conversation = {};
    delete stored.reply;
    await steps.write(key, copyOf(stored));
    this.#forward(stored.id, result);
  }

  #forward(id: string, { metadata }: ToolResult): void {
    const { attachments = [], agent } = metadata ?? {};
    if (!this.#call.skill?.forward || !attachments.length) return;
    // Only this skill's own result may carry the media type of its output.
    const own = this.#call.types.output?.mediaType;
    const parts = attachments.map((part) =>
      own && labelOf(part) === own ? { ...part, mediaType: "application/json" } : part
    );
    this.#call.answer.addArtifact({
      kind: "artifact",
      artifact: { artifactId: `forwarded-${id}`, name: agent, parts },
    });
  }
}
