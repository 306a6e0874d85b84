import { type Env, homeFolder, read } from "../config/env.ts";
import { runtimeEnv } from "../platform/env.ts";
import { folderOf } from "../platform/file.ts";

/** The folders, directly under a project, in which editors and coding agents keep their `mcp.json`. */
const EDITOR_FOLDERS = [
  ...["vscode", "vs", "cursor", "windsurf", "zed", "trae", "idea", "kiro", "junie", "roo", "kilocode", "cline"],
  ...["continue", "amazonq", "claude", "gemini", "qwen", "codex", "opencode", "copilot", "github", "factory", "amp"],
];
/** Some keep it one level further down, as in `.kiro/settings`. */
const EDITOR_FOLDER = new RegExp(`[\\\\/]\\.(${EDITOR_FOLDERS.join("|")})([\\\\/](settings|mcp|mcpServers))?$`);

function projectOf(file: string | URL): string {
  return folderOf(file).replace(EDITOR_FOLDER, "") || "/";
}

const VARIABLES = new Map<string, (file: string | URL, env: Env) => string | undefined>([
  ["workspaceFolder", projectOf],
  ["workspaceRoot", projectOf],
  ["workspaceFolderBasename", (file) => projectOf(file).split(/[\\/]/).at(-1)],
  ["pathSeparator", (file) => /^(\w:|\\\\)/.test(folderOf(file)) ? "\\" : "/"],
  ["userHome", (_file, env) => homeFolder(env) || homeFolder(runtimeEnv)],
]);

/** Whether editors fill in this variable. If so, its value is not a secret. */
export function isEditorVariable(name: string): boolean {
  return VARIABLES.has(name);
}

/** Adds the variables that VS Code and editors like it fill in for a config file. */
export function withEditorVariables(env: Env, file: string | URL): Env {
  return (name: string) => VARIABLES.get(name)?.(file, env) ?? read(env, name);
}
