// In the 2025 revisions a form is shown during a call. A user may take longer over it than the client waits for a call,
// so the form can outlast that call, and be waited for by the next.
import { Notifier } from "../../lib/notifier.ts";
import type { Conversation } from "../../tool/tool.ts";

/** How long a user gets to answer before the question goes to the model as text instead. */
export const ANSWER_MS = 600_000;

/** A form that a client has been sent. It holds no promise or timer, which on Workers would end with their request. */
export class OpenForm {
  /** The client's reply, if it has given one. */
  reply: unknown;
  readonly #expiresAt = Date.now() + ANSWER_MS;
  readonly #notifier = new Notifier();
  #isClosed = false;

  get isExpired(): boolean {
    return Date.now() >= this.#expiresAt;
  }

  /** Called with the client's reply, or with nothing if none will come. */
  close(reply?: unknown): void {
    this.reply = reply;
    this.#isClosed = true;
    this.#notifier.notify();
  }

  /** Waits for the form to close or expire, but no longer than `ms` or the signal allows. Says whether it did. */
  async endsWithin(ms: number, signal: AbortSignal): Promise<boolean> {
    const leftMs = this.#expiresAt - Date.now();
    const wake = (): void => this.#notifier.notify();
    signal.addEventListener("abort", wake);
    if (!this.#isClosed && !signal.aborted) await this.#notifier.wait(Math.min(ms, leftMs));
    signal.removeEventListener("abort", wake);
    return this.#isClosed || leftMs <= ms;
  }
}

/** Forms by a key. Those that have expired are forgotten. */
export class OpenForms {
  readonly #forms = new Map<unknown, OpenForm>();

  add(key: unknown, form: OpenForm): void {
    for (const [other, { isExpired }] of this.#forms) if (isExpired) this.#forms.delete(other);
    this.#forms.set(key, form);
  }

  take(key: unknown): OpenForm | undefined {
    const form = this.#forms.get(key);
    this.#forms.delete(key);
    return form?.isExpired ? undefined : form;
  }
}

const leftOpen = new WeakMap<Conversation, OpenForms>();

/** The forms of a conversation that have outlasted their calls. */
export function formsLeftOpen(conversation: Conversation = {}): OpenForms {
  const forms = leftOpen.get(conversation) ?? new OpenForms();
  leftOpen.set(conversation, forms);
  return forms;
}
