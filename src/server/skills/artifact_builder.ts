import { isObject } from "../../lib/json.ts";
import { readPart } from "../../protocol/dialects/read.ts";
import type { Part } from "../../protocol/message.ts";
import type { SkillArtifact } from "../../toolkit/skill.ts";
import type { Turn } from "./turn.ts";

const TEXTS = ["text", "raw", "url"];
const DETAILS = ["filename", "mediaType", "metadata", "kind"];

/** Turns what a skill gives into artifact updates. */
export class ArtifactBuilder {
  readonly #turn: Turn;
  /** Ids follow from the turn's number, so a turn that runs again replaces what it had written. */
  readonly #turnNumber: number;
  #artifacts = 0;
  /** The id of the main artifact, once it has been started. */
  #open: string | undefined;

  constructor(turn: Turn, turnNumber: number) {
    this.#turn = turn;
    this.#turnNumber = turnNumber;
  }

  /** Adds to the turn's main artifact. */
  append(value: unknown): void {
    const parts = this.parts(value);
    if (!parts.length) return;
    const append = this.#open !== undefined;
    this.#open ??= `answer-${this.#turnNumber}`;
    this.#turn.writeArtifact({ artifactId: this.#open, parts }, { append });
  }

  /** Starts the main artifact afresh. It has one id in all turns, so a later answer takes the place of an earlier one. */
  replace(text: string): void {
    this.#open = "answer";
    this.#turn.writeArtifact({ artifactId: this.#open, parts: this.parts(text) }, { append: false });
  }

  /** Takes back the text so far, which turned out not to be an answer. */
  withdraw(): void {
    if (this.#open === undefined) return;
    this.replace("");
    this.#open = undefined;
  }

  addArtifact({ artifact: { parts, ...rest } }: SkillArtifact): void {
    const artifactId = rest.artifactId || `artifact-${this.#turnNumber}-${++this.#artifacts}`;
    this.#turn.writeArtifact({ ...this.#copy(rest), artifactId, parts: this.parts(parts) }, { append: false });
    this.#turn.closeArtifact(artifactId);
  }

  /** Marks the main artifact as whole. */
  close(): void {
    if (this.#open !== undefined) this.#turn.closeArtifact(this.#open);
    this.#open = undefined;
  }

  /** Checks and copies a skill's content, which it could otherwise change after it is stored. */
  parts(value: unknown): Part[] {
    if (typeof value === "string") {
      this.#turn.countBytes(value.length);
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
    this.#turn.countBytes(json.length);
    return JSON.parse(json);
  }
}

/** Strict, since an object that only resembles a part would lose its other fields. */
function isPart(value: unknown): boolean {
  if (!isObject(value)) return false;
  const [content, ...others] = Object.keys(value).filter((key) => value[key] !== undefined && !DETAILS.includes(key));
  return !others.length && (content === "data" || (TEXTS.includes(content) && typeof value[content] === "string"));
}
