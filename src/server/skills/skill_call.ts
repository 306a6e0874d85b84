import { usageOf } from "../../model/chat.ts";
import type { Message } from "../../protocol/message.ts";
import type { Skill } from "../../toolkit/skill.ts";
import type { ServerContext } from "../context.ts";
import { throughOutage } from "../records/outage.ts";
import type { SkillTypes } from "../skill_types.ts";
import { ArtifactBuilder } from "./artifact_builder.ts";
import { contextMessages } from "./context_messages.ts";
import { TurnConversation } from "./conversation.ts";
import { shownHistory } from "./shown_history.ts";
import { Steps } from "./steps.ts";
import type { Turn } from "./turn.ts";
import type { CheckedTurn } from "./typed_turn.ts";

/** What one call of a skill works with: its turn, the answer so far, its steps, and the caller's conversation. */
export class SkillCall {
  readonly server: ServerContext;
  readonly turn: Turn;
  /** The messages that the skill sees. */
  readonly history: readonly Message[];
  /** Counts the skill's own turns. The answer to a relayed question runs the same one again. */
  readonly turnNumber: number;
  readonly answer: ArtifactBuilder;
  checked: CheckedTurn = {};
  /** Whether the skill's code has read what is new in this turn. Until then, it can only retrace its earlier turns. */
  hasReadTurn = false;
  #steps: Steps | undefined;
  #conversation: Promise<TurnConversation> | undefined;
  #usage = usageOf(0, 0);

  constructor(server: ServerContext, turn: Turn) {
    this.server = server;
    this.turn = turn;
    this.history = shownHistory(turn.history);
    this.turnNumber = turnsIn(this.history);
    this.answer = new ArtifactBuilder(turn, this.turnNumber);
  }

  /** `undefined` while the model has yet to choose. */
  get skill(): Skill | undefined {
    return this.server.skillCatalog.get(this.turn.skillName);
  }

  get types(): SkillTypes {
    return this.server.skillCatalog.typesOf(this.skill);
  }

  get steps(): Steps {
    this.#steps ??= new Steps(this.turn);
    return this.#steps;
  }

  addUsage({ inputTokens = 0, outputTokens = 0 }: { inputTokens?: number; outputTokens?: number }): void {
    this.#usage = usageOf(this.#usage.inputTokens + inputTokens, this.#usage.outputTokens + outputTokens);
    this.turn.setUsage(this.#usage);
  }

  /** Loads the conversation on first use. */
  conversation(): Promise<TurnConversation> {
    this.#conversation ??= this.#useStore(() =>
      TurnConversation.open(this.server.store, this.turn.owner, this.turn.contextId)
    );
    return this.#conversation;
  }

  contextMessages(): Promise<Message[]> {
    return this.#useStore(() => contextMessages(this.server, this.turn));
  }

  /** Whether the skill had its latest message when the task's history was `length` long. */
  isInThisTurn(length: number): boolean {
    return turnsIn(shownHistory(this.turn.history.slice(0, length))) === this.turnNumber;
  }

  /** Called when the skill has given its last value. Unless a conversation must be stored first, the turn ends at once. */
  beginEnding(): void {
    if (!this.#conversation) this.turn.expectEnding();
  }

  /** Stores the conversation, if it was loaded. */
  saveConversation(): Promise<void> | undefined {
    const { historyBytes } = this.server.limits;
    return this.#conversation?.then((conversation) =>
      this.#useStore(() => conversation.save(this.turn.taskId, this.turnNumber, historyBytes))
    );
  }

  #useStore<T>(work: () => Promise<T>): Promise<T> {
    return throughOutage(Date.now() + this.server.limits.leaseMs, work);
  }
}

function turnsIn(history: readonly Message[]): number {
  return history.filter(({ role }) => role === "user").length;
}
