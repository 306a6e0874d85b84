// `deno task pack FILE` makes the npm tarball, with the files that an install from a git URL gives.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { build, ROOT } from "./build.ts";

function pack(output: string): void {
  const work = mkdtempSync(join(tmpdir(), "callcard-pack-"));
  try {
    const folder = join(work, "package");
    for (const path of ["package.json", "README.md", "LICENSE", ...manifest.files]) {
      if (path !== "dist") cpSync(join(ROOT, path), join(folder, path), { recursive: true });
    }
    build(folder);
    mkdirSync(dirname(output), { recursive: true });
    execFileSync("tar", ["-czf", output, "-C", work, "package"]);
  } finally {
    rmSync(work, { recursive: true });
  }
}

if (Deno.args.length !== 1) {
  console.error("Name the file to write: deno task pack callcard.tgz");
  Deno.exit(2);
}
// A task runs in the project's folder, but the user's path is from where they stood.
const output = resolve(Deno.env.get("INIT_CWD") ?? ".", Deno.args[0]);
pack(output);
console.log(output);
