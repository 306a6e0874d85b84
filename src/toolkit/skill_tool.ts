import { ConfigError, messageOf } from "../lib/errors.ts";
import { textOf } from "../lib/json.ts";
import { failure } from "../tool/failure.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";
import type { CodeSkill, ContentSkill, Skill } from "./skill.ts";

/** What tools and other libraries call a schema, and what a skill does. Ignoring one would turn its check off. */
const SCHEMA_KEYS: Record<string, "input" | "output"> = {
  inputSchema: "input",
  input_schema: "input",
  parameters: "input",
  schema: "input",
  outputSchema: "output",
  output_schema: "output",
};

function problemOf(skill: Partial<ContentSkill & CodeSkill>, names: Set<string>): string | undefined {
  if (!textOf(skill.name)) return 'it needs a "name"';
  if (names.has(skill.name as string)) return "another skill has that name";
  if (typeof skill.description !== "string") return 'it needs a "description"';
  const misnamed = Object.keys(SCHEMA_KEYS).find((key) => Object(skill)[key] && !skill[SCHEMA_KEYS[key]]);
  if (misnamed) return `a skill's schema is "${SCHEMA_KEYS[misnamed]}", not "${misnamed}"; rename it`;
  const hasContent = typeof skill.content === "string";
  const hasRun = typeof skill.run === "function";
  if (hasContent && hasRun) return 'it has both "content" and "run"; keep one';
  if (!hasContent && !hasRun) return 'it needs "content" (text) or "run" (a function)';
  return undefined;
}

export function checkSkills(skills: readonly Skill[]): void {
  const names = new Set<string>();
  for (const skill of skills) {
    const problem = problemOf(skill, names);
    if (problem) {
      throw new ConfigError("SKILL_INVALID", `Cannot use the skill ${JSON.stringify(skill.name ?? "")}: ${problem}`);
    }
    names.add(skill.name);
  }
}

export function contentSkills(skills: readonly Skill[]): ContentSkill[] {
  return skills.filter((skill): skill is ContentSkill => typeof (skill as ContentSkill).content === "string");
}

export const FILE_ARGUMENT = {
  type: "string",
  description: "To read one of the skill's files in place of its instructions: the file's relative path",
};

/** A skill that went through JSON has a `files` with no methods. */
export function hasFiles(skill: Skill): boolean {
  return typeof (skill as ContentSkill).files?.list === "function";
}

/** A skill's instructions, followed by the list of its files. */
export async function instructionsOf(skill: ContentSkill): Promise<string> {
  const paths = hasFiles(skill) ? await skill.files?.list() : undefined;
  if (!paths?.length) return skill.content;
  const how = `Read one with the "skill" tool, giving the name ${JSON.stringify(skill.name)} and its path as "file"`;
  return [
    skill.content,
    "",
    `This skill has these files. ${how}. They cannot be run.`,
    ...paths.map((path) => `- ${path}`),
  ].join("\n");
}

/** What the `skill` tool gives: the skill's instructions, or the text of one of its files. */
export async function loadSkill(skill: ContentSkill, file?: unknown): Promise<ToolResult> {
  const path = textOf(file);
  if (path && !hasFiles(skill)) return failure("FILE_UNREADABLE", `The skill "${skill.name}" has no files`);
  try {
    const output = path && skill.files ? await skill.files.read(path) : await instructionsOf(skill);
    return { output, isError: false, metadata: { skill: skill.name } };
  } catch (error) {
    return failure("FILE_UNREADABLE", messageOf(error));
  }
}

/** Lets a model load one skill's instructions when it needs them, so that a prompt holds only their descriptions. */
export function skillTool(skills: ContentSkill[]): Tool {
  const names = skills.map(({ name }) => name);
  return {
    name: "skill",
    description:
      "Loads the instructions of a skill. Use it when a task matches a skill's description, then follow them.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The skill's name", enum: names },
        ...(skills.some(hasFiles) && { file: FILE_ARGUMENT }),
      },
      required: ["name"],
    },
    source: "skill",
    execute(args) {
      const skill = skills.find(({ name }) => name === args?.name);
      if (skill) return loadSkill(skill, args.file);
      const output = `Unknown skill: ${args?.name ?? "(none given)"}. The skills are: ${names.join(", ")}`;
      return Promise.resolve(failure("UNKNOWN_SKILL", output));
    },
  };
}

export function skillsPrompt(skills: ContentSkill[]): string {
  if (skills.length === 0) return "";
  return [
    'These skills hold instructions for particular tasks. When a task matches one, load it with the "skill" tool.',
    ...skills.map(({ name, description }) => `- ${name}: ${description.replace(/\s+/g, " ").trim()}`),
  ].join("\n");
}
