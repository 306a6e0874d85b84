import type { Redactor } from "../../http/redactor.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import { joinText } from "../../protocol/message.ts";
import { isSettled, type TaskStatus } from "../../protocol/task.ts";
import type { ToolEvent } from "../../tool/tool.ts";
import { isInnerMessage, isInnerPart } from "../answer/conventions.ts";
import type { TurnRecord } from "../answer/record.ts";
import { LiveText } from "./live_text.ts";

/** Turns a task's events into a tool's, with credentials redacted. */
export class ToolEventEmitter {
  readonly #listener: (event: ToolEvent) => unknown;
  readonly #redactor: Redactor;
  readonly #text = new LiveText((text, replace) => this.#emitText(text, replace));
  /** The end of the text so far, while it may be the start of a credential. */
  #held = "";

  constructor(listener: (event: ToolEvent) => unknown, redactor: Redactor) {
    this.#listener = listener;
    this.#redactor = redactor;
  }

  /** Reports an event that `record` has taken in. A message is text, or a status if it is a thought. */
  report(event: TaskEvent, record: TurnRecord): void {
    const taskId = record.task?.id ?? "";
    if (event.type === "message" && isInnerMessage(event.message)) {
      return this.#emitStatus(event.message.taskId ?? taskId, { state: "working", message: event.message });
    }
    if (event.type !== "status") this.#text.add(event, record);
    else if (isSettled(event.status.state) && event.status.state !== "completed") this.#text.catchUp(record);
    if (event.type === "status") this.#emitStatus(taskId, event.status);
    if (event.type === "task") this.#emitStatus(taskId, event.task.status);
  }

  /** Reports what was held back, and whatever it takes for the text so far to equal `answer`. */
  finish(answer?: string): void {
    if (answer !== undefined) this.#text.correctTo(answer);
    const text = this.#held;
    this.#held = "";
    if (text) this.#emit({ type: "text", text });
  }

  #emitText(piece: string, replace?: true): void {
    const all = this.#redactor.redact(replace ? piece : this.#held + piece);
    const text = all.slice(0, this.#redactor.safeLength(all));
    this.#held = all.slice(text.length);
    if (text || replace) this.#emit({ type: "text", text, ...(replace && { replace }) });
  }

  /**
   * The message of a settled task is its answer, question or reason, which the result carries. A request to
   * sign in is passed on as well, since `waitFor` waits through it.
   */
  #emitStatus(taskId: string, { state, message }: TaskStatus): void {
    if (isSettled(state)) this.finish();
    const isShown = (!isSettled(state) || state === "auth-required") && message?.role === "agent";
    const text = isShown && this.#redactor.redact(joinText(message.parts));
    const hasThought = text &&
      (isInnerMessage(message) || message.parts.some((part) => part.text && isInnerPart(part)));
    this.#emit({ type: "status", state, taskId, ...(text && { text }), ...(hasThought && { hasThought }) });
  }

  async #emit(event: ToolEvent): Promise<void> {
    try {
      await this.#listener(event);
    } catch {
      // A listener only watches: its failure must not cost the caller an answer that the agent has worked for.
    }
  }
}
