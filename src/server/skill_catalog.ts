import type { JsonObject } from "../lib/json.ts";
import { InvalidFields } from "../protocol/errors.ts";
import { declareSkillModes, type TypedMode } from "../protocol/extensions/media_type_schemas.ts";
import { declareRepeats } from "../protocol/extensions/repeats.ts";
import { declareStructuredInput, readInputRequest } from "../protocol/extensions/structured_input.ts";
import { isFile, textOfFile, withRaw } from "../protocol/file_content.ts";
import type { Message, Part } from "../protocol/message.ts";
import type { Skill } from "../toolkit/skill.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { invalidOption } from "./limits.ts";
import type { AgentExtension, AgentProfile } from "./profile.ts";
import { type DataType, inputPart, labelOf, type SkillTypes, typesOfSkills } from "./skill_types.ts";

/** What a model can be shown. */
const MODEL_MODES = ["text/*", "application/json"];
/** So much of a file shows whether it is text. */
const SAMPLE_BYTES = 1024;

/** The skills that an agent offers. */
export class SkillCatalog {
  /** Those on the public card. */
  readonly published: Skill[];
  /** Those on the extended card, which are all that can run. */
  readonly all: Skill[];
  /** The extensions on either card. */
  readonly extensions: AgentExtension[];
  readonly #givenExtensions: AgentExtension[];
  readonly #types: Map<Skill, SkillTypes>;
  readonly #byName: Map<string, Skill>;
  readonly #fallback: string | undefined;
  readonly #toolkit: Toolkit;

  constructor(toolkit: Toolkit, profile: AgentProfile) {
    const skills = toolkit.skills();
    this.#toolkit = toolkit;
    const pick = (names: string[], among: Skill[], option: string): Skill[] =>
      names.map((name) => {
        const skill = among.find((skill) => skill.name === name);
        if (skill) return skill;
        throw invalidOption(`"a2a.${option}" names "${name}", but the skills are ${namesOf(among)}`);
      });
    const extra = pick(profile.extendedCard?.skills ?? [], skills, "extendedCard.skills");
    this.published = profile.skills ? pick(profile.skills, skills, "skills") : skills.filter((s) => !extra.includes(s));
    this.all = [...new Set([...this.published, ...extra])];
    this.#byName = new Map(this.all.map((skill) => [skill.name, skill]));
    if (profile.defaultSkill !== undefined) pick([profile.defaultSkill], this.all, "defaultSkill");
    this.#fallback = this.all.length === 1 ? this.all[0].name : profile.defaultSkill;
    this.#types = typesOfSkills(this.all);
    this.#givenExtensions = profile.extensions ?? [];
    this.extensions = this.extensionsFor(this.all);
  }

  /** Whether a message that names no skill leaves a choice to be made. */
  get needsChoice(): boolean {
    return this.all.length > 1 && this.#fallback === undefined;
  }

  get(name: unknown): Skill | undefined {
    return this.#byName.get(name as string);
  }

  typesOf(skill: Skill | undefined): SkillTypes {
    return (skill && this.#types.get(skill)) ?? {};
  }

  /** The extensions of a card with these skills. One that the profile lists is left as the profile gives it. */
  extensionsFor(skills: Skill[]): AgentExtension[] {
    const typed = skills.filter((skill) => this.#types.has(skill));
    const declared = declareSkillModes(typed.map((skill) => {
      const { input, output } = this.typesOf(skill);
      return { skillId: skill.name, input: input && modeOf(input), output: output && modeOf(output) };
    }));
    if (skills.some((skill) => skill.typedQuestions ?? typed.includes(skill))) declared.push(declareStructuredInput());
    declared.push(declareRepeats());
    const implied = declared as unknown as AgentExtension[];
    const given = this.#givenExtensions;
    return [...given, ...implied.filter(({ uri }) => !given.some((extension) => extension.uri === uri))];
  }

  /** The name of the skill that a new task is for, which may be unknown. `undefined` leaves the choice to the model. */
  requested(message: Message, metadata: JsonObject | undefined): string | undefined {
    const id = message.metadata?.skillId ?? metadata?.skillId;
    if (id === undefined || id === null || id === "") return this.#hinted(message) ?? this.#fallback;
    return this.get(id)?.name ?? (typeof id === "string" ? id : JSON.stringify(id)).slice(0, 256);
  }

  /** Rejects if a new task's message has input that does not fit. A message with none is asked for it in its turn. */
  async checkInput(name: string | undefined, message: Message): Promise<void> {
    const { input } = this.typesOf(this.get(name));
    const part = input && inputPart(input, message);
    const checked = part && await input.check(part.data);
    if (!checked || "value" in checked) return;
    const field = `message.parts[${message.parts.indexOf(part)}].data`;
    throw new InvalidFields(
      `Invalid input for skill "${name}": ${checked.issues.join("; ")}`,
      checked.problems.map(({ pointer, message }) => ({ field: field + pointer, description: message })),
    );
  }

  /**
   * Why the skill cannot take the message, if it has a part that the skill could only ignore. Every tool sends text.
   * `question` is what the message answers.
   */
  unacceptable(skill: Skill, message: Message, question?: Message): string | undefined {
    const modes = skill.inputModes ?? ("run" in skill ? undefined : MODEL_MODES);
    if (!modes) return undefined;
    // Input and the answers to typed questions are checked against their schemas.
    const takesData = !!this.typesOf(skill).input || !!question?.parts.some(readInputRequest);
    // What a model cannot read, it can still pass on to an agent.
    const takesFile = (part: Part): boolean =>
      (!skill.inputModes && this.#toolkit.status().some(({ source }) => source === "a2a")) ||
      (!!textOfFile(part, SAMPLE_BYTES) && modes.some(accepts(textTypeOf(part))));
    const isTaken = (part: Part): boolean =>
      part.text !== undefined || modes.some(accepts(mediaTypeOf(part))) ||
      (isFile(part) ? takesFile(part) : takesData);
    const refused = message.parts.find((part) => !isTaken(part));
    return refused &&
      `Skill "${skill.name}" takes ${modes.join(", ")}, not ${JSON.stringify(mediaTypeOf(refused).slice(0, 100))}`;
  }

  /** Why a task cannot run, with the skills that the caller can choose from. */
  refusal(unknownName?: string): string {
    const problem = unknownName === undefined ? "No skill was chosen" : `Unknown skill ${JSON.stringify(unknownName)}`;
    if (!this.all.length) return `${problem}: this agent has no skills`;
    return `${problem}: set message.metadata.skillId to one of ${namesOf(this.all)}`;
  }

  /** The one skill whose input media type is on a part of the message. */
  #hinted({ parts }: Message): string | undefined {
    if (!this.#types.size) return undefined;
    const labels = new Set(parts.map(labelOf));
    const hinted = [...this.#types].filter(([, { input }]) => input && labels.has(input.mediaType));
    return hinted.length === 1 ? hinted[0][0].name : undefined;
  }
}

function modeOf({ mediaType, jsonSchema }: DataType): TypedMode {
  return { mediaType, schema: jsonSchema };
}

function namesOf(skills: Skill[]): string {
  return skills.map((skill) => `"${skill.name}"`).join(", ") || "none";
}

function mediaTypeOf(part: Part): string {
  if ("data" in part) return "application/json";
  return labelOf(withRaw(part)) ?? "application/octet-stream";
}

/** What a text file is, whatever its label. A browser on Windows gives a CSV file Excel's. */
function textTypeOf({ filename = "" }: Part): string {
  return /\.csv$/i.test(filename) ? "text/csv" : "text/plain";
}

function accepts(type: string): (mode: string) => boolean {
  return (mode) => mode === "*/*" || mode.toLowerCase() === type || mode === `${type.split("/")[0]}/*`;
}
