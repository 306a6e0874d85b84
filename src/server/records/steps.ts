// A step is a value that a skill stores for its task's later runs. Steps are kept in artifacts that callers are not shown,
// so any store appends each once, writes it only under the turn's lease, and keeps it exactly as long as the task.
import type { ArtifactUpdate, TaskUpdate } from "../../protocol/event.ts";
import type { Artifact, Task } from "../../protocol/task.ts";

const PREFIX = "callcard:step:";
/**
 * The artifact whose text has a line for each step that a turn has saved: its name, a tab and its value, both as JSON.
 * Each version of a task has its own list of artifacts, so one for each step would cost the square of their number.
 */
const LOG_ID = PREFIX;

type TaskIds = Pick<Task, "id" | "contextId">;

export function isStep({ artifactId }: Artifact): boolean {
  return artifactId.startsWith(PREFIX);
}

/** Stores a step as an artifact of its own, for a writer that has not read the task's log. */
export function stepUpdate({ id, contextId }: TaskIds, name: string, json: string): ArtifactUpdate {
  const artifact = { artifactId: PREFIX + name, parts: [], metadata: { json } };
  return { type: "artifact", taskId: id, contextId, artifact };
}

function lineOf(name: string, json: string): string {
  return `${JSON.stringify(name)}\t${json}\n`;
}

/** A task's steps, split from its artifacts when a turn begins. */
export class StepLog {
  /** The size of the steps' names and values. */
  bytes = 0;
  /** The JSON text of each step, by name. */
  readonly #steps = new Map<string, string>();
  /** The names of those that are in the log. */
  readonly #logged = new Set<string>();
  /** The size of the log's lines that later ones have replaced. */
  #staleBytes = 0;

  constructor({ artifacts = [] }: Task) {
    for (const { artifactId, metadata } of artifacts.filter(isStep)) {
      if (artifactId !== LOG_ID) this.#set(artifactId.slice(PREFIX.length), String(metadata?.json));
    }
    const log = artifacts.find(({ artifactId }) => artifactId === LOG_ID);
    for (const line of log?.parts.map(({ text }) => text).join("").split("\n").slice(0, -1) ?? []) {
      const [name, json] = line.split("\t");
      this.#log(JSON.parse(name), json);
    }
  }

  get(name: string): string | undefined {
    return this.#steps.get(name);
  }

  /** Saves a step, and gives the update that stores it. Once half of the log is stale, that replaces the log. */
  save({ id, contextId }: TaskIds, name: string, json: string): ArtifactUpdate {
    this.#log(name, json);
    const append = this.#staleBytes <= this.bytes;
    if (!append) this.#staleBytes = 0;
    const text = (append ? [name] : [...this.#logged]).map((each) => lineOf(each, this.get(each)!)).join("");
    return { type: "artifact", taskId: id, contextId, artifact: { artifactId: LOG_ID, parts: [{ text }] }, append };
  }

  #log(name: string, json: string): void {
    if (this.#logged.has(name)) this.#staleBytes += name.length + this.get(name)!.length;
    this.#logged.add(name);
    this.#set(name, json);
  }

  #set(name: string, json: string): void {
    const replaced = this.get(name);
    this.bytes += json.length + (replaced === undefined ? name.length : -replaced.length);
    this.#steps.set(name, json);
  }
}

/** The task as its caller sees it. */
export function visibleTask(task: Task): Task {
  if (!task.artifacts?.some(isStep)) return task;
  const { artifacts, ...rest } = task;
  const visible = artifacts.filter((artifact) => !isStep(artifact));
  return visible.length ? { ...rest, artifacts: visible } : rest;
}

export function isVisible(update: TaskUpdate): boolean {
  return update.type === "status" || !isStep(update.artifact);
}
