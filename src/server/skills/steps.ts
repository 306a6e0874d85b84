import { AsyncVariable } from "../../platform/async_context.ts";
import type { Turn } from "../turn/turn.ts";

/** A step may call an agent in the same process, whose skill has other steps. So it says whose step it is. */
const currentStep = /* @__PURE__ */ new AsyncVariable<{ steps: Steps; name: string }>();

/** What a task remembers from one run of its skill to the next. */
export class Steps {
  /** While set, writes stay in memory until `flush`. A model skill that is never run again need not pay for them. */
  isDeferred = false;
  readonly #turn: Turn;
  readonly #unsaved = new Map<string, unknown>();
  /** The names given to `run` in this run, but for those that threw. */
  readonly #names = new Set<string>();
  readonly #running = new Set<string>();

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** The name of the step that the calling code is inside. */
  get current(): string | undefined {
    const step = currentStep.get();
    return step?.steps === this ? step.name : undefined;
  }

  /** The steps that the calling code may be inside, on a runtime that cannot tell. */
  get possible(): string[] {
    return currentStep.isTracked || this.current !== undefined ? [] : [...this.#running];
  }

  /** Whether a running step may be waiting for the calling code. */
  get isInStep(): boolean {
    return this.current !== undefined || this.possible.length > 0;
  }

  isDone(name: string): boolean {
    return !!this.read(`step:${name}`);
  }

  read<T>(name: string): T | undefined {
    return (this.#unsaved.get(name) ?? this.#turn.readStep(name)) as T | undefined;
  }

  async write(name: string, value: unknown): Promise<void> {
    this.#unsaved.set(name, value);
    if (!this.isDeferred) await this.flush();
  }

  async flush(): Promise<void> {
    const saves = [...this.#unsaved].map(([name, value]) => this.#turn.saveStep(name, value));
    this.#unsaved.clear();
    await Promise.all(saves);
  }

  /** `task.step`. The first run gets the result through JSON too, so that every run sees the same value. */
  async run<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    if (this.#names.has(name)) {
      throw new TypeError(`The step ${JSON.stringify(name)} was already used in this run; give each step its own name`);
    }
    this.#names.add(name);
    const stored = this.read<{ value: T }>(`step:${name}`);
    if (stored) return stored.value;
    const release = await this.#turn.delayHandover({ isInStep: this.isInStep });
    try {
      const text = JSON.stringify({ value: await this.inside(name, work) });
      await this.write(`step:${name}`, JSON.parse(text));
      return JSON.parse(text).value;
    } catch (error) {
      this.#names.delete(name);
      throw error;
    } finally {
      release();
    }
  }

  /** Runs work as the body of a step, and stores nothing. */
  async inside<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    this.#running.add(name);
    try {
      return await currentStep.run({ steps: this, name }, work);
    } finally {
      this.#running.delete(name);
    }
  }
}
