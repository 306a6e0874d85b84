import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { relative } from "node:path";
import process from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { Skill } from "../../toolkit/skill.ts";
import { CommandError, UsageError } from "../arguments.ts";
import type { Cli } from "../context.ts";
import { hasSystemCode } from "../io.ts";

const EXAMPLE = 'export default [{ name: "shout", description: "Shouts", run: (task) => task.text.toUpperCase() }];';

/** The line of the user's own code that an error came from, in place of its whole stack. */
export function placeOf(cli: Cli, error: unknown): string {
  const frames = error instanceof Error ? error.stack?.replace(error.message, "").match(/file:\/\/\S+:\d+:\d+/g) : [];
  const ownSource = new URL("../..", import.meta.url).href;
  const frame = frames?.find((frame) =>
    !frame.startsWith(ownSource) && !/\/(node_modules\/|npm\/|\$deno\$eval)/.test(frame)
  );
  return frame ? ` at ${relative(cli.path("."), fileURLToPath(frame))}` : "";
}

/**
 * Node says where a module's syntax is wrong only when that ends the process. So another one is made to import a name
 * that the module lacks, which parses all of its files and runs none.
 */
function syntaxPlace(cli: Cli, module: string): string {
  const code = `import { "not an export" as _ } from ${JSON.stringify(pathToFileURL(cli.path(module)).href)}`;
  const args = ["--no-warnings", "--input-type=module", "--eval", code];
  const { stderr } = spawnSync(process.execPath, args, { encoding: "utf8", timeout: 10_000 });
  const [, file, line] = /^(file:\/\/\S+|\/.+|[A-Z]:\\.+):(\d+)$/m.exec(stderr ?? "") ?? [];
  if (!file || stderr.includes("not an export")) return "";
  return ` at ${relative(cli.path("."), file.startsWith("file:") ? fileURLToPath(file) : file)}:${line}`;
}

function whyNotLoaded(cli: Cli, module: string, error: unknown): string {
  const message = messageOf(error).trim();
  if (hasSystemCode(error, "ERR_UNKNOWN_FILE_EXTENSION") && !("Deno" in globalThis)) {
    return `Node ${process.versions.node} cannot import TypeScript; use Node 22.18 or later, compile it to JavaScript, ` +
      'or install tsx and set NODE_OPTIONS="--import tsx"';
  }
  // Node has no code for this. `npm init` writes `"type": "commonjs"`, so it is what a new project meets first.
  const isCommonJs = /^(Cannot use import statement outside a module|Unexpected token 'export')/.test(message);
  if (isCommonJs && !("Deno" in globalThis)) {
    return 'Node reads it as CommonJS; set "type": "module" in package.json, or end its name in .mjs or .mts';
  }
  if (message.startsWith("Importing npm packages via a file:")) {
    return 'it imports a "file:" dependency, which the command cannot on Deno; import it by its path, or run it on Node';
  }
  if (error instanceof SyntaxError && !("Deno" in globalThis)) {
    return message + (placeOf(cli, error) || syntaxPlace(cli, module));
  }
  const bare = /^Import "([^"]+)" not a dependency/.exec(message)?.[1];
  return bare
    ? `it imports "${bare}", which no deno.json or package.json above it lists; add it there, or write "npm:${bare}"`
    : message + placeOf(cli, error);
}

async function moduleSkills(cli: Cli, path: string): Promise<Skill[]> {
  const fail = (why: string): never => {
    throw new CommandError(`Cannot serve ${JSON.stringify(path)}: ${why}`);
  };
  if (!existsSync(cli.path(path))) fail("it does not exist");
  if (statSync(cli.path(path)).isDirectory() || /\.md$/i.test(path)) {
    throw new UsageError(`${JSON.stringify(path)} is not a module; give a folder of SKILL.md files with --skills DIR`);
  }
  const exports: JsonObject = await import(pathToFileURL(cli.path(path)).href)
    .catch((error) => fail(whyNotLoaded(cli, path, error)));
  // What is exported under these names must be a skill, and is explained if it is not. Other exports may be anything.
  const declared = [exports.default ?? [], exports.skills ?? []].flat();
  const others = Object.values(exports).filter((value) =>
    isObject(value) && value.name && (value.run ?? value.content)
  );
  const skills = [...new Set([...declared, ...others])];
  if (skills.length === 0 || !skills.every(isObject)) {
    fail(`it must export a skill or a list of them, as in\n${EXAMPLE}`);
  }
  return skills as Skill[];
}

async function folderSkills(cli: Cli, folder: string): Promise<Skill[]> {
  const { loadSkills } = await import("../../adapters/skills.ts");
  const skills = await loadSkills(cli.path(folder), { onProblem: (message) => cli.stderr.warning(message) });
  if (skills.length > 0) return skills;
  throw new CommandError(`Cannot serve ${JSON.stringify(folder)}: it holds no SKILL.md that can be read`);
}

export async function gatherSkills(cli: Cli, module: string | undefined, folders: string[]): Promise<Skill[]> {
  const skills = module ? await moduleSkills(cli, module) : [];
  for (const folder of folders) skills.push(...await folderSkills(cli, folder));
  return skills;
}
