// What calls remember of an agent: its context, its tasks, and the one record of the questions that are open.
import type { Agent } from "../../config/agent.ts";
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { withSuffix } from "../../tool/names.ts";
import type { Conversation, ToolContext } from "../../tool/tool.ts";
import { RemoteError } from "../errors.ts";

/** A question that the caller was shown, and that is still open. */
export interface SavedQuestion {
  taskId: string;
  id?: string;
  /** A hash of its text, since some agents give their questions no id, or all the same one. */
  digest?: string;
  /** The JSON of its special form, for when its task cannot be read. */
  form?: string;
  /** Whether it takes its answer as it is given, in no special form. */
  isPlain?: boolean;
  isForPerson?: boolean;
  /** Its task's context. Kept only for a question for a person. */
  contextId?: string;
}

/** A task that was unfinished when it was last seen. */
export interface OpenTask {
  taskId: string;
  /** The name of the tool that began it, as its agent gave it. */
  tool?: string;
}

/** A conversation's entry for one agent. The lists are oldest first. */
interface Entry {
  contextId?: string;
  taskIds: string[];
  open: OpenTask[];
  questions: SavedQuestion[];
}

const MAX_TASKS = 100;
/** An agent chooses its ids and forms, and must not be able to fill the caller's storage with them. */
const MAX_LENGTH = 4096;
/** The default conversation forgets by age and never by count, so that no user's traffic pushes out another's question. */
const KEPT_MS = 30 * 24 * 3600_000;

/** Each agent's default conversation, by caller and task, oldest first. It has only questions, and links no calls. */
const defaults = new WeakMap<object, Map<string, { question: SavedQuestion; savedAt: number }>>();

/** An agent's key in a conversation. It is a hash because a configured URL may hold a secret. */
export function conversationKey({ card, url, prefix }: Agent): string {
  return withSuffix("a2a", JSON.stringify([card, url, prefix]));
}

function fits(text: unknown): text is string {
  return typeof text === "string" && text !== "" && text.length <= MAX_LENGTH;
}

/** The fields of a question that are set, and are fit to keep. */
function keptQuestion(question: Partial<Record<keyof SavedQuestion, unknown>>): SavedQuestion {
  const { taskId, id, digest, form, isPlain, isForPerson, contextId } = question;
  const texts = Object.entries({ id, digest, form, contextId: isForPerson && contextId })
    .filter(([, value]) => fits(value));
  const flags = { ...!!isPlain && { isPlain: true }, ...!!isForPerson && { isForPerson: true } };
  return { taskId: textOf(taskId) ?? "", ...Object.fromEntries(texts), ...flags };
}

/** One call's view of what is remembered: the call's conversation, or else the agent's default one. */
export class AgentMemory {
  readonly #agent: { conversationKey: string };
  readonly #conversation?: Conversation;
  readonly #callerId?: string;

  constructor(agent: { conversationKey: string }, { conversation, caller }: ToolContext) {
    this.#agent = agent;
    this.#conversation = conversation;
    this.#callerId = caller?.id;
  }

  get contextId(): string | undefined {
    return this.#conversation && this.#read().contextId;
  }

  /** Throws for a task that the conversation was not given. */
  requireTask(taskId: string): void {
    if (!this.#conversation || this.#read().taskIds.includes(taskId)) return;
    const reason = `task ${quote(taskId)} is not from this conversation; use an id that this tool gave, or none`;
    throw new RemoteError("FOREIGN_TASK", reason);
  }

  /**
   * Saves the ids that a call was given. The conversation's context is replaced only if it is still `replaces`, so that
   * of several first calls at once, the first to be answered sets it. With `tool`, the task is unfinished. Gives an error
   * if an id is too long to keep.
   */
  saveIds(
    { contextId, taskId, tool }: Partial<OpenTask> & { contextId?: string },
    replaces?: string,
  ): Error | undefined {
    if (!this.#conversation) return;
    this.#change((entry) => {
      if (fits(contextId) && (entry.contextId ?? replaces) === replaces) entry.contextId = contextId;
      if (!fits(taskId)) return;
      entry.taskIds = [...entry.taskIds.filter((id) => id !== taskId), taskId];
      if (tool && !entry.open.some((open) => open.taskId === taskId)) entry.open.push({ taskId, tool });
    });
    if ([contextId, taskId].every((id) => !id || fits(id))) return;
    return new RemoteError("LIMIT_EXCEEDED", `it gave an id of over ${MAX_LENGTH} characters, which was not kept`);
  }

  /** Leaves a context that the agent has lost, unless the conversation has another by now. */
  forgetContext(contextId: string): void {
    if (this.contextId === contextId) this.#change((entry) => entry.contextId = undefined);
  }

  open(): OpenTask[] {
    return this.#read().open;
  }

  /** Records that a task is over, or gone. */
  close(taskId: string): void {
    this.saveQuestion(taskId);
    this.#change((entry) => entry.open = entry.open.filter((open) => open.taskId !== taskId));
  }

  /** The open question of a task, as the caller was last shown it. */
  question(taskId: string): SavedQuestion | undefined {
    const question = this.#conversation
      ? this.#read().questions.find((question) => question.taskId === taskId)
      : defaults.get(this.#agent)?.get(JSON.stringify([this.#callerId, taskId]))?.question;
    return question && keptQuestion(question);
  }

  /** Records the question that a task has put to the caller, or that it has none open. */
  saveQuestion(taskId: string, question?: SavedQuestion): void {
    if (this.#conversation) {
      const kept = question && keptQuestion(question);
      // Most tasks ask nothing, and `pending` meets the same questions again and again.
      if (JSON.stringify(kept) === JSON.stringify(this.question(taskId))) return;
      return this.#change((entry) => {
        const questions = new Map(entry.questions.map((other) => [other.taskId, other]));
        if (kept) questions.set(taskId, kept);
        else questions.delete(taskId);
        entry.questions = [...questions.values()];
      });
    }
    if (!question && !defaults.get(this.#agent)?.size) return;
    const saved = defaults.get(this.#agent) ?? new Map();
    const key = JSON.stringify([this.#callerId, taskId]);
    defaults.set(this.#agent, saved);
    saved.delete(key);
    if (question) saved.set(key, { question: keptQuestion(question), savedAt: Date.now() });
    for (const [key, { savedAt }] of saved) {
      if (Date.now() - savedAt < KEPT_MS) break;
      saved.delete(key);
    }
  }

  /** Whether a question for a person is known to be open in a remote context. */
  awaitsPerson(contextId: string): boolean {
    const questions = this.#conversation
      ? this.#read().questions
      : Array.from(defaults.get(this.#agent)?.values() ?? [], ({ question }) => question);
    return questions.some((question) => question.isForPerson && (question.contextId ?? contextId) === contextId);
  }

  /** The caller may have stored or edited the conversation, so it is outside data. */
  #read(): Entry {
    const saved: JsonObject = Object(this.#conversation?.[this.#agent.conversationKey]);
    const questions = listOf(saved.questions).filter((question): question is SavedQuestion => isObject(question));
    const taskIds = textsOf(saved.taskIds);
    // Where nothing says which tasks have ended, as in a conversation from an earlier release, any may be unfinished.
    const open = listOf(saved.open ?? taskIds.map((taskId) => ({ taskId })))
      .filter((task): task is OpenTask => fits(Object(task).taskId));
    return { contextId: textOf(saved.contextId), taskIds, open, questions };
  }

  #change(change: (entry: Entry) => unknown): void {
    if (!this.#conversation) return;
    const entry = this.#read();
    change(entry);
    const { contextId, taskIds, open, questions } = entry;
    // Newer tasks do not push out one that is unfinished.
    const known = new Set(taskIds);
    const asked = questions.filter(({ taskId }) => known.has(taskId)).slice(-MAX_TASKS);
    const kept = new Set([
      ...taskIds.slice(-MAX_TASKS),
      ...[...open.slice(-MAX_TASKS), ...asked].map(({ taskId }) => taskId),
    ]);
    this.#conversation[this.#agent.conversationKey] = {
      ...(contextId && { contextId }),
      taskIds: taskIds.filter((id) => kept.has(id)),
      open: open.filter(({ taskId }) => kept.has(taskId)),
      ...(asked.length > 0 && { questions: asked }),
    };
  }
}
