import { isObject } from "../../lib/json.ts";
import { sizeOf, sizeOfText } from "../../lib/size.ts";
import { readPart } from "../../protocol/dialects/read.ts";
import { isFile } from "../../protocol/file_content.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { Artifact } from "../../protocol/task.ts";
import { throughOutage } from "../../stores/failures.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import type { Skill, SkillArtifact } from "../../toolkit/skill.ts";
import type { ServerContext } from "../context.ts";
import { isOwnedBy } from "../records/record.ts";
import type { DataType, SkillTypes } from "../skill_types.ts";
import type { Turn } from "../turn/turn.ts";
import type { Ending } from "../turn/writer.ts";
import { openConversation, type TurnConversation } from "./conversation.ts";
import { attachmentsOf, lastNamedQuestion, turnsIn } from "./history.ts";
import type { CheckedTurn } from "./questions.ts";
import { Steps } from "./steps.ts";

const TEXTS = ["text", "raw", "url"];
const DETAILS = ["filename", "mediaType", "metadata", "kind"];

/** One run of a skill in a turn, and its answer so far. What a quick skill does not need is made on first use. */
export class SkillRun {
  readonly server: ServerContext;
  readonly turn: Turn;
  /** The task's stored messages, up to the one that this run answers. */
  readonly messages: readonly Message[];
  readonly turnNumber: number;
  /** The id of the latest `task.question` of this turn, whose answer the run goes on from. */
  readonly answeredId: string | undefined;
  /** Where the output goes. That of an earlier turn, which its caller has seen, goes nowhere. */
  readonly output: Turn | undefined;
  /** The `metadata.parts` of each stored result that this run has been given. */
  readonly restoredParts: unknown[][] = [];
  checked: CheckedTurn | undefined;
  /** Whether the skill's code has read what is new in this turn. Until then, it can only retrace its earlier turns. */
  hasReadTurn = false;
  /** The conversation, if it has been asked for. It must then be stored before the turn ends. */
  opening: Promise<TurnConversation> | undefined;
  /** Ends the ids of artifacts, so that a run replaces only what an earlier try at the same work had written. */
  readonly #section: string;
  #steps: Steps | undefined;
  #artifacts = 0;
  /** The id of the main artifact, once it has been started. */
  #open: string | undefined;

  /** With `earlier` messages, it replays the turn that they end with. */
  constructor(turn: Turn, earlier?: readonly Message[]) {
    this.server = turn.server;
    this.turn = turn;
    this.messages = earlier ?? turn.history;
    this.turnNumber = turnsIn(this.messages);
    this.answeredId = lastNamedQuestion(this.messages);
    this.#section = this.answeredId ?? String(this.turnNumber);
    this.output = earlier ? undefined : turn;
  }

  /** `undefined` while the model has yet to choose. */
  get skill(): Skill | undefined {
    return this.server.skillCatalog.get(this.turn.skillName);
  }

  get types(): SkillTypes {
    return this.server.skillCatalog.typesOf(this.skill);
  }

  /** Whether an earlier run may have begun this one's work. */
  get isRerun(): boolean {
    return !!this.turn.lease.isRerun || !this.output;
  }

  get steps(): Steps {
    return this.#steps ??= new Steps(this.turn);
  }

  /** A conversation outlasts a process's cache of files, but the store still has the messages and results that held them. */
  get served(): HostedContext["served"] {
    const { server: { store, limits }, turn, restoredParts } = this;
    async function filesSentTo(taskId: string): Promise<Part[]> {
      if (taskId === turn.taskId) {
        const returned = restoredParts.flat().filter((part): part is Part => isFile(Object(part)));
        return [...attachmentsOf(turn.history), ...returned];
      }
      const record = await throughOutage(limits.leaseMs, () => store.get(taskId));
      return record && isOwnedBy(record, turn.owner) ? attachmentsOf(record.task.history ?? []) : [];
    }
    return { taskId: turn.taskId, filesSentTo };
  }

  conversation(): Promise<TurnConversation> {
    return this.opening ??= openConversation(this.server, this.turn);
  }

  /** Adds to the turn's main artifact. */
  append(value: unknown): void {
    const parts = this.parts(value);
    if (!parts.length) return;
    const append = this.#open !== undefined;
    this.#open ??= `answer-${this.#section}`;
    this.output?.writeArtifact({ artifactId: this.#open, parts }, { append });
  }

  /** Starts the main artifact afresh. It has one id in all turns, so a later answer takes the place of an earlier one. */
  replace(text: string): void {
    this.#open = "answer";
    this.output?.writeArtifact({ artifactId: this.#open, parts: this.parts(text) }, { append: false });
  }

  /** Takes back the text so far, which turned out not to be an answer. */
  withdraw(): void {
    if (this.#open !== undefined) this.replace("");
    this.#open = undefined;
  }

  /** Marks the main artifact as whole. */
  close(): void {
    if (this.#open !== undefined) this.output?.closeArtifact(this.#open);
    this.#open = undefined;
  }

  addArtifact({ parts, ...rest }: SkillArtifact["artifact"]): void {
    const artifactId = rest.artifactId || `artifact-${this.#section}-${++this.#artifacts}`;
    const artifact: Artifact = { ...this.#copy(rest), artifactId, parts: this.parts(parts) };
    this.output?.writeArtifact(artifact, { append: false });
    this.output?.closeArtifact(artifactId);
  }

  /** Called before the skill's last output. Unless a conversation must be stored first, the turn ends at once. */
  beginEnding(): void {
    if (this.output && !this.opening) this.output.expectsEnding = true;
  }

  /** Completes the task with an `output`. Throws if it does not fit, so that the detail goes to `onError` alone. */
  async completeWith(value: unknown, type: DataType): Promise<Ending> {
    const checked = value === undefined ? { issues: ["it gave no value"] } : await type.check(value);
    if ("issues" in checked) {
      const issues = checked.issues.join("; ");
      throw new TypeError(`The result of skill "${this.turn.skillName}" does not fit its "output": ${issues}`);
    }
    this.beginEnding();
    this.addArtifact({ artifactId: "output", parts: [{ data: checked.value, mediaType: type.mediaType }] });
    return { state: "completed" };
  }

  /** Checks, counts and copies a skill's content, which it could otherwise change after it is stored. */
  parts(value: unknown): Part[] {
    if (typeof value === "string") {
      this.output?.countBytes(value.length, sizeOfText(value));
      return [{ text: value }];
    }
    return [value].flat().map((part) => {
      if (typeof part === "string") return this.parts(part)[0];
      if (isPart(part)) return readPart(this.#copy(part));
      throw new TypeError(
        "A skill must give a string, parts, an artifact or an outcome: wrap any other value in { data }",
      );
    });
  }

  #copy<T>(value: T): T {
    const json = JSON.stringify(value);
    const copy = JSON.parse(json);
    this.output?.countBytes(json.length, sizeOf(copy));
    return copy;
  }
}

/** Strict, since an object that only resembles a part would lose its other fields. */
function isPart(value: unknown): boolean {
  if (!isObject(value)) return false;
  const [content, ...others] = Object.keys(value).filter((key) => value[key] !== undefined && !DETAILS.includes(key));
  return !others.length && (content === "data" || (TEXTS.includes(content) && typeof value[content] === "string"));
}
