// How far a model has got in one turn of its skill, stored reply by reply so that another run can go on from there.
import type { ChatMessage } from "../../model/chat.ts";
import type { Steps } from "./steps.ts";

/** What the model had done with its tools when a reply arrived. */
export interface ToolsState {
  /** Whether the turn began without a skill, for the model to choose one. */
  isChoosing: boolean;
  /** The skill that it has chosen. */
  chosen?: string;
  /** The questions of remote agents that nobody has answered, by agent and task. */
  unanswered: [key: string, question: string][];
  /** The keys of the calls made since the reply before. */
  calls: string[];
}

interface StoredReply extends ToolsState {
  /** The messages since the reply before, ending with this one. */
  messages: ChatMessage[];
}

export class ModelProgress {
  /** What earlier runs stored, oldest first. */
  readonly earlier: StoredReply[] = [];
  readonly #steps: Steps;
  readonly #prefix: string;
  #replies = 0;
  #messages = 0;

  /** `name` tells this run of the model from the task's others. */
  constructor(steps: Steps, name: string) {
    this.#steps = steps;
    this.#prefix = `model:${name}`;
    for (let reply; (reply = steps.read<StoredReply>(this.scope)); this.#replies++) {
      this.earlier.push(reply);
      this.#messages += reply.messages.length;
    }
  }

  /** Names the place after the latest reply: its tool calls, and the reply that follows. */
  get scope(): string {
    return `${this.#prefix}:${this.#replies}`;
  }

  /** Stores a reply. `messages` are all of the run's so far. */
  async add(messages: readonly ChatMessage[], state: ToolsState): Promise<void> {
    await this.#steps.write(this.scope, { ...state, messages: messages.slice(this.#messages) });
    this.#replies++;
    this.#messages = messages.length;
  }
}
