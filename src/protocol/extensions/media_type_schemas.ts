// The draft Media Type Schemas extension: a card gives a JSON Schema for each media type, and a media type for each
// skill. The list of skills is in the same extension in one version of the draft, and in Skill Invocation Hints in
// another. Both are read and written. https://github.com/a2aproject/experimental-ext-media-type-schemas
import { fieldsOf, isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";

export const MEDIA_TYPE_SCHEMAS = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
export const SKILL_INVOCATION_HINTS = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";

/** A media type, and what a card says of its shape. */
export interface TypedMode {
  mediaType: string;
  /** Unchecked when read from a card. Absent if the card gives only a URL, another schema language, or nothing. */
  schema?: unknown;
}

/** What one skill takes and gives. */
export interface SkillModes {
  skillId: string;
  input?: TypedMode;
  output?: TypedMode;
}

/** A media type's type and subtype in lower case, and its parameters as `name=value`. */
function splitMediaType(mediaType: string): { essence: string; parameters: string[] } {
  const [essence, ...parameters] = mediaType.replace(/[\s"]/g, "").split(";");
  return {
    essence: essence.toLowerCase(),
    parameters: parameters.filter(Boolean).map((pair) => pair.replace(/^[^=]*/, (name) => name.toLowerCase())),
  };
}

/** Whether a part's media type matches a declared one: the same type, with every declared parameter (§4.2). */
export function matchesMediaType(declared: string, given = ""): boolean {
  const wanted = splitMediaType(declared);
  const { essence, parameters } = splitMediaType(given);
  return !!given && essence === wanted.essence && wanted.parameters.every((pair) => parameters.includes(pair));
}

/**
 * The entries for a card's `capabilities.extensions`. Each media type must also be in its skill's `inputModes` or
 * `outputModes`, and belong to one skill. The draft has no skill entry without an input.
 */
export function declareSkillModes(skills: SkillModes[]): JsonObject[] {
  const modes = skills.flatMap(({ input, output }) => [input ?? [], output ?? []].flat());
  // Several skills may give one media type, which must have one entry.
  const schemas = [...new Map(modes.map((mode) => [mode.mediaType, mode])).values()];
  const hints = skills.filter(({ input }) => input).map(({ skillId, input, output }) => ({
    skillId,
    canonicalInputMode: input?.mediaType,
    ...(output && { canonicalOutputMode: output.mediaType }),
  }));
  if (!schemas.length) return [];
  if (!hints.length) return [{ uri: MEDIA_TYPE_SCHEMAS, required: false, params: { schemas } }];
  return [
    { uri: MEDIA_TYPE_SCHEMAS, required: false, params: { schemas, skills: hints } },
    { uri: SKILL_INVOCATION_HINTS, required: false, params: { skills: hints } },
  ];
}

// These bound the work on a card: each of a skill's modes is compared with each schema of the same type and subtype.
const MAX_MODES = 20;
const MAX_VARIANTS = 10;
const MAX_MEDIA_TYPE_LENGTH = 255;

/** Finds the schema entry for a media type. Entries that are not JSON cannot be sent as data, and are left out. */
function schemaFinder(entries: JsonObject[]): (mediaType: string) => TypedMode | undefined {
  const byEssence = new Map<string, TypedMode[]>();
  for (const { mediaType, schema, dialect } of entries) {
    if (typeof mediaType !== "string" || mediaType.length > MAX_MEDIA_TYPE_LENGTH) continue;
    const { essence } = splitMediaType(mediaType);
    const variants = byEssence.get(essence) ?? [];
    if (!/[/+]json$/.test(essence) || variants.length === MAX_VARIANTS) continue;
    const isJsonSchema = (textOf(dialect) ?? "json-schema.org").includes("json-schema.org");
    byEssence.set(essence, [...variants, { mediaType, schema: isJsonSchema ? schema : undefined }]);
  }
  return (mediaType) =>
    byEssence.get(splitMediaType(mediaType).essence)?.find((entry) => matchesMediaType(entry.mediaType, mediaType));
}

/** A typed skill as a card describes it. */
export interface CardSkillModes extends SkillModes {
  /** Every media type that it gives. */
  outputModes: string[];
}

/** The typed skills of a card. A skill with no canonical mode is typed if just one of its modes has a schema. */
export function readSkillModes(cardJson: JsonObject): CardSkillModes[] {
  const card = fieldsOf(cardJson);
  const extensions = listOf(fieldsOf(card.capabilities).extensions).filter(isObject);
  const listed = (uri: string, name: string): JsonObject[] =>
    listOf(fieldsOf(extensions.find((extension) => extension.uri === uri)?.params)[name]).map(fieldsOf);
  if (!extensions.some(({ uri }) => uri === MEDIA_TYPE_SCHEMAS)) return [];
  const find = schemaFinder(listed(MEDIA_TYPE_SCHEMAS, "schemas"));
  const hints = [...listed(MEDIA_TYPE_SCHEMAS, "skills"), ...listed(SKILL_INVOCATION_HINTS, "skills")];
  const hintOf = new Map(hints.map((hint) => [hint.skillId, hint]));
  const modesOf = (listed: unknown): string[] =>
    textsOf(listed).filter((mode) => mode.length <= MAX_MEDIA_TYPE_LENGTH).slice(0, MAX_MODES);

  function typedMode(canonical: string | undefined, modes: string[]): TypedMode | undefined {
    if (canonical) return { mediaType: canonical, schema: find(canonical)?.schema };
    const typed = modes.filter(find);
    return typed.length === 1 ? typedMode(typed[0], []) : undefined;
  }

  const defaultInputs = modesOf(card.defaultInputModes);
  const defaultOutputs = modesOf(card.defaultOutputModes);
  return listOf(card.skills).map(fieldsOf).map((skill) => {
    const hint = hintOf.get(skill.id);
    const inputs = modesOf(skill.inputModes);
    const outputs = modesOf(skill.outputModes);
    const outputModes = outputs.length ? outputs : defaultOutputs;
    return {
      skillId: textOf(skill.id) ?? "",
      input: typedMode(textOf(hint?.canonicalInputMode), inputs.length ? inputs : defaultInputs),
      output: typedMode(textOf(hint?.canonicalOutputMode), outputModes),
      outputModes,
    };
  }).filter(({ input, output }) => input || output);
}
