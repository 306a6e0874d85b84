// Builds `dist/`, the JavaScript and types that `package.json` names. npm runs this when it installs from a git URL.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import manifest from "../package.json" with { type: "json" };

export const ROOT = resolve(import.meta.dirname!, "..");

const ENTRIES = Object.values(manifest.exports).filter((path) => path.endsWith(".js"));

const COMMAND = `#!/usr/bin/env node
import { main } from "./src/cli/program.js";

// An open standard input, or a timer in a served module, must not keep the process alive.
process.exit(await main(process.argv.slice(2)));
`;

/** Handles have `Symbol.asyncDispose`, which `lib: ["es2022"]` lacks. JSR refuses this line in the source. */
const DISPOSABLE = '/// <reference lib="esnext.disposable" />\n';

/**
 * Libraries that Node loads as CommonJS, whose `require` calls fail once a user's bundler has made one file of them.
 * So each is built in as an ES module, from its build for browsers if it has one.
 */
export const VENDORED: Record<string, { exports: string; platform: "browser" | "deno" }> = {
  "jsonc-parser": { exports: "*", platform: "browser" },
  "yaml": { exports: "*", platform: "browser" },
  "commander": { exports: "{ Command, CommanderError, Option }", platform: "deno" },
  "proper-lockfile": { exports: "{ default }", platform: "deno" },
};

function deno(...args: string[]): string {
  return execFileSync(Deno.execPath(), args, { cwd: ROOT, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" });
}

function edit(path: string, change: (text: string) => string): void {
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** The licences of a package and of those that it depends on. */
function licencesOf(name: string): string {
  const { modules, npmPackages } = JSON.parse(deno("info", "--json", name));
  const ids = new Set<string>([modules[0].npmPackage]);
  for (const id of ids) npmPackages[id].dependencies.forEach((dependency: string) => ids.add(dependency));
  return [...ids].map((id) => {
    const { localPath } = npmPackages[id];
    const file = readdirSync(localPath).find((each) => /^licen[cs]e/i.test(each))!;
    return `${id}\n\n${readFileSync(join(localPath, file), "utf8")}`;
  }).join("\n");
}

function vendor(name: string, modules: string): void {
  const { exports, platform } = VENDORED[name];
  const [entry, output] = [join(modules, "..", `${name}.js`), join(modules, "vendor", `${name}.js`)];
  writeFileSync(entry, `export ${exports} from "${name}";`);
  // Minified, since the bundler's comments would hold the paths of the machine that built.
  deno("bundle", "--quiet", "--minify", "--config", "deno.json", "--platform", platform, "--output", output, entry);
  // A user's CommonJS bundle has no `import.meta`, and all that is left to require is Node's own.
  edit(output, (code) => code.replace(/[\w$]+\(import\.meta\.url\)/, "process.getBuiltinModule"));
  writeFileSync(join(modules, "vendor", `${name}.LICENSE`), licencesOf(name));
}

function importVendored(modules: string): void {
  for (const file of filesIn(join(modules, "src"))) {
    if (!file.endsWith(".js")) continue;
    const path = join(modules, "src", file);
    const folder = relative(dirname(path), join(modules, "vendor")).replaceAll("\\", "/");
    const imports = new RegExp(`(?<=from "|import\\(")(${Object.keys(VENDORED).join("|")})(?=")`, "g");
    edit(path, (code) => code.replace(imports, `${folder}/$1.js`));
  }
}

/** Joins the modules into a few files for each entry, which Node loads in a fraction of the time. */
function joinModules(modules: string, dist: string): void {
  const paths = [manifest.bin.callcard, ...ENTRIES].map((path) => relative("dist", path));
  const flags = ["--quiet", "--no-config", "--code-splitting", "--packages", "external", "--platform", "browser"];
  const externals = ["node:*", ...Object.keys(manifest.dependencies)].map((name) => `--external=${name}`);
  execFileSync(Deno.execPath(), ["bundle", ...flags, ...externals, "--outdir", dist, ...paths], {
    cwd: modules,
    stdio: "inherit",
  });
}

/** Writes `dist/` in `folder`. */
export function build(folder: string): void {
  const dist = join(folder, "dist");
  const work = mkdtempSync(join(tmpdir(), "callcard-build-"));
  const modules = join(work, "package");
  try {
    // Source maps would hold the paths of the machine that built.
    deno("pack", "--quiet", "--allow-dirty", "--no-source-maps", "--output", join(work, "plain.tgz"));
    execFileSync("tar", ["-xzf", "plain.tgz"], { cwd: work });
    writeFileSync(join(modules, "callcard.js"), COMMAND);
    mkdirSync(join(modules, "vendor"));
    for (const name of Object.keys(VENDORED)) vendor(name, modules);
    importVendored(modules);
    rmSync(dist, { recursive: true, force: true });
    joinModules(modules, dist);
    for (const file of filesIn(modules).filter((file) => /\.(d\.ts|LICENSE)$/.test(file))) {
      cpSync(join(modules, file), join(dist, file));
    }
  } finally {
    rmSync(work, { recursive: true });
  }
  for (const entry of ENTRIES) edit(join(folder, entry.replace(/\.js$/, ".d.ts")), (types) => DISPOSABLE + types);
  chmodSync(join(folder, manifest.bin.callcard), 0o755);
}

if (import.meta.main) build(ROOT);
