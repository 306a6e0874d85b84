/**
 * Reads skills from folders of `SKILL.md` files, on Deno and Node.
 *
 * @module
 */

import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { byCodePoint } from "../config/keys.ts";
import { CallcardError, ConfigError, messageOf } from "../lib/errors.ts";
import { readTextFile, whyUnreadable } from "../platform/file.ts";
import type { ContentSkill } from "../toolkit/skill.ts";
import { parseSkillFile } from "./skills/skill_file.ts";
import { skillFolder } from "./skills/skill_folder.ts";

/** How `loadSkills` reports a bad file. */
export interface LoadSkillsOptions {
  /** Called for each file or folder that is skipped, with a message that names it and says why. Default: `console.warn`. */
  onProblem?: (message: string, path: string) => void;
}

type ReportSkipped = (path: string, why: string) => void;

const IGNORED_FOLDERS = ["node_modules", ".git"];

/** Follows links, since skills are often linked in from elsewhere. `seen` keeps a loop of them from running for ever. */
async function findFiles(folder: string, seen: Set<string>, skip: ReportSkipped): Promise<string[]> {
  const real = await realpath(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  const files: string[] = [];
  const entries = await readdir(folder, { withFileTypes: true });
  entries.sort((a, b) => byCodePoint(a.name, b.name));
  for (const entry of entries) {
    if (IGNORED_FOLDERS.includes(entry.name)) continue;
    const path = join(folder, entry.name);
    try {
      const target = entry.isSymbolicLink() ? await stat(path) : entry;
      if (target.isDirectory()) files.push(...await findFiles(path, seen, skip));
      // Windows and macOS let a file be `skill.md` without its author noticing.
      else if (target.isFile() && entry.name.toLowerCase() === "skill.md") files.push(path);
    } catch (error) {
      skip(path, whyUnreadable(error, path));
    }
  }
  return files;
}

/**
 * Loads every `SKILL.md` under a folder, in the order of their paths. Each has YAML front matter with `name` and
 * `description`, and then the instructions. The text files beside it become the skill's `files`. A bad file is
 * reported and the rest load. Rejects only if the folder itself cannot be read.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { loadSkills } from "@callcard/a2a/skills";
 *
 * const folder = await Deno.makeTempDir();
 * await Deno.writeTextFile(`${folder}/SKILL.md`, "---\nname: haiku\ndescription: Writes a haiku\n---\nUse 5-7-5.");
 * const toolkit = await createToolkit({ skills: await loadSkills(folder) });
 * console.log(toolkit.skillsPrompt());
 * await Deno.remove(folder, { recursive: true });
 * ```
 */
export async function loadSkills(dir: string | URL, options: LoadSkillsOptions = {}): Promise<ContentSkill[]> {
  const { onProblem = (message: string) => console.warn(`callcard: ${message}`) } = options;
  const skip: ReportSkipped = (path, why) => onProblem(`Cannot read ${JSON.stringify(path)}: ${why}`, path);
  const root = /^file:/.test(String(dir)) ? fileURLToPath(dir) : String(dir);
  const skillPaths = await findFiles(root, new Set(), skip).catch((error) => {
    const message = `Cannot load skills from ${JSON.stringify(root)}: ${whyUnreadable(error, root)}`;
    throw new ConfigError("FILE_UNREADABLE", message);
  });

  const pathsByName = new Map<string, string>();
  const skills: ContentSkill[] = [];
  for (const path of skillPaths) {
    try {
      const skill = parseSkillFile(await readTextFile(path), basename(resolve(path, "..")));
      const first = pathsByName.get(skill.name);
      if (first) {
        throw new Error(`its name ${JSON.stringify(skill.name)} is taken by ${JSON.stringify(first)}; rename one`);
      }
      pathsByName.set(skill.name, path);
      const files = skillFolder(dirname(path));
      const paths = await files.list();
      skills.push(paths.length > 0 ? { ...skill, files } : skill);
    } catch (error) {
      if (error instanceof CallcardError) onProblem(error.message, path);
      else skip(path, messageOf(error));
    }
  }
  return skills;
}
