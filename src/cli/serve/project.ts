// The project that a served module belongs to. Node finds a module's packages by itself. Deno reads one config, when it
// starts, and that was Callcard's own, so the command has to be started again with the project's.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseDocument } from "../../config/jsonc.ts";
import { isObject, type JsonObject, textOf } from "../../lib/json.ts";

export const PROJECT_FILES = ["deno.json", "deno.jsonc", "package.json"];
const ownRoot = (): URL => new URL("../../../", import.meta.url);

type Imports = Record<string, string>;

function foldersAbove(path: string): string[] {
  const folder = dirname(resolve(path));
  return folder === resolve(path) ? [] : [folder, ...foldersAbove(folder)];
}

/** The nearest folder with a project's file, or else the module's own. */
export function projectFolder(module: string): string {
  const folders = foldersAbove(module);
  return folders.find((folder) => PROJECT_FILES.some((name) => existsSync(join(folder, name)))) ?? folders[0];
}

/** A file that is missing or blank has no keys. */
function readJson(path: string): JsonObject {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  return text.trim() ? parseDocument(text, JSON.stringify(path)).root : {};
}

function textEntries(value: unknown): [string, string][] {
  return Object.entries(isObject(value) ? value : {}).flatMap(([name, text]) =>
    textOf(text) ? [[name, `${text}`]] : []
  );
}

/** A config's `imports` as a plain import map has them: absolute, and with a second entry for a package's subpaths. */
function absoluteImports(imports: unknown, base: URL): Imports {
  return Object.fromEntries(
    textEntries(imports).flatMap(([name, target]) => {
      const isPackage = /^(npm|jsr):/.test(target) && !name.endsWith("/");
      const subpaths = isPackage ? [[`${name}/`, `${target.replace(/:\/?/, ":/")}/`]] : [];
      return [[name, new URL(target, base).href], ...subpaths];
    }),
  );
}

function denoImports(folder: string): Imports {
  const path = join(folder, existsSync(join(folder, "deno.json")) ? "deno.json" : "deno.jsonc");
  const { imports, importMap } = readJson(path);
  if (imports || typeof importMap !== "string") return absoluteImports(imports, pathToFileURL(path));
  const mapPath = resolve(folder, importMap);
  return absoluteImports(readJson(mapPath).imports, pathToFileURL(mapPath));
}

/** The registry's packages that a `package.json` lists, each at the version that is installed, if one is. */
function packageImports(folder: string): Imports {
  const manifest = join(folder, "package.json");
  const { dependencies, devDependencies } = readJson(manifest);
  const listed = [...textEntries(devDependencies), ...textEntries(dependencies)];
  const imports = listed.filter(([, range]) => !/[:/]/.test(range)).map(([name, range]) => {
    const installed = foldersAbove(manifest).map((above) => join(above, "node_modules", name, "package.json"));
    const found = installed.find((path) => existsSync(path));
    return [name, `npm:${name}@${found ? readJson(found).version : range}`];
  });
  return absoluteImports(Object.fromEntries(imports), pathToFileURL(manifest));
}

/** A workspace's root counts too, and a nearer folder wins. */
function projectImports(module: string): Imports {
  const folders = foldersAbove(module).reverse();
  return Object.assign({}, ...folders.flatMap((folder) => [packageImports(folder), denoImports(folder)]));
}

function projectLock(module: string): JsonObject {
  const path = foldersAbove(module).map((folder) => join(folder, "deno.lock")).find((path) => existsSync(path));
  return path ? readJson(path) : {};
}

/** An npm specifier at its locked version. Given a range, Deno moves it up to a version that Callcard needs too. */
function pinned(target: string, { specifiers }: JsonObject): string {
  const [, slash, name, subpath] = /^npm:(\/?)(@?[^@]+)@[^/]+(.*)$/.exec(target) ?? [];
  const locked = textEntries(specifiers).filter(([specifier]) => name && specifier.startsWith(`npm:${name}@`));
  // The versions of its peers follow an underscore.
  return locked.length === 1 ? `npm:${slash}${name}@${locked[0][1].split("_")[0]}${subpath}` : target;
}

/** Whether a folder is the root of a workspace, whose members import each other by name. */
function isWorkspace(folder: string): boolean {
  if (pathToFileURL(`${folder}/`).href === ownRoot().href) return false;
  return PROJECT_FILES.map((name) => readJson(join(folder, name))).some((json) => json.workspace ?? json.workspaces);
}

function isResolvable(specifier: string): boolean {
  try {
    return !!import.meta.resolve(specifier);
  } catch {
    return false;
  }
}

/** Whether the module's project names a package that this process cannot import. */
export function needsProjectConfig(module: string): boolean {
  if (!("Deno" in globalThis) || ownRoot().href.includes("/node_modules/")) return false;
  if (["read", "run"].some((name) => Deno.permissions.querySync({ name: name as "read" }).state !== "granted")) {
    return false;
  }
  if (foldersAbove(module).some(isWorkspace)) return true;
  return !Object.keys(projectImports(module)).every((name) => isResolvable(name.endsWith("/") ? `${name}x` : name));
}

/**
 * Deno's options for a process that has the project's packages and Callcard's. The files that they name are written to
 * `scratch`, so that nothing in the project changes.
 */
export async function denoOptions(module: string | undefined, scratch: string): Promise<string[]> {
  const own = await (await fetch(new URL("deno.json", ownRoot()))).json();
  // The module gets the copy of Callcard that serves it, whichever its project lists.
  const entries = textEntries(own.exports)
    .map(([entry, path]) => [own.name + entry.slice(1), new URL(path, ownRoot()).href]);
  const ownImports = absoluteImports(own.imports, ownRoot());
  const lock = module ? projectLock(module) : {};
  const project = Object.entries(module ? projectImports(module) : {}).map(([name, to]) => [name, pinned(to, lock)]);
  const imports = { ...ownImports, ...Object.fromEntries([...project, ...entries]) };
  const mapPath = join(scratch, "import_map.json");
  writeFileSync(mapPath, JSON.stringify({ imports, scopes: { [new URL("src/", ownRoot()).href]: ownImports } }));

  // Deno would drop the versions of the packages that "workspace" lists, since the import map replaces that list.
  const lockPath = join(scratch, "deno.lock");
  if (lock.version) writeFileSync(lockPath, JSON.stringify({ ...lock, workspace: undefined }));
  // Callcard's own packages are not in the project's node_modules, so all come from Deno's cache.
  return [`--import-map=${mapPath}`, `--lock=${lockPath}`, "--frozen=false", "--node-modules-dir=none"];
}
