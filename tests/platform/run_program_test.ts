import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
// deno-lint-ignore no-import-prefix
import "npm:cross-spawn@^7.0.6";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { runProgram } from "../../src/platform/run_program.ts";

Deno.test("on Windows a batch file is given to the system's shell, with each argument quoted", async () => {
  const folder = await Deno.makeTempDir();
  await using _folder = { [Symbol.asyncDispose]: () => Deno.remove(folder, { recursive: true }) };
  await Deno.writeTextFile(`${folder}/az.cmd`, "@echo off", { mode: 0o755 });
  await Deno.writeTextFile(`${folder}/shell`, '#!/bin/sh\necho "$@"', { mode: 0o755 });
  await Deno.mkdir(`${folder}/node_modules`);
  await Deno.symlink(
    dirname(fileURLToPath(import.meta.resolve("npm:cross-spawn@^7.0.6"))),
    `${folder}/node_modules/cross-spawn`,
  );
  const script = fileURLToPath(import.meta.resolve("./windows_program.ts"));
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--quiet", script, "az", "a & b"],
    env: { NODE_PATH: `${folder}/node_modules`, PATH: folder, PATHEXT: ".exe;.cmd", comspec: `${folder}/shell` },
    cwd: folder,
    stderr: "inherit",
  }).output();
  assertMatch(JSON.parse(new TextDecoder().decode(stdout)).stdout, /\/c ""\S+az\.cmd" "a & b""\n$/);
});

Deno.test("a program that prints without end is stopped", async () => {
  const { failure, stdout } = await runProgram(["yes"], new AbortController().signal);
  assertStringIncludes(failure, "printed more than");
  assertEquals(stdout.length < 2 ** 21, true);
});
