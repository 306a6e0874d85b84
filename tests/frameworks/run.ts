// `deno task test:peers [paths or flags]`: runs the tests against live agent frameworks, then prints the totals.
import "./no_telemetry.ts";
import { runTests } from "../run_tests.ts";
import { FRAMEWORK_PERMISSIONS } from "./permissions.ts";

/** These start a browser or llama-server, and load no framework. */
const WITH_PROGRAMS = ["tests/frameworks/playground_test.ts", "tests/frameworks/llama_test.ts"];

const flags = ["--config", "tests/frameworks/peers.json", ...FRAMEWORK_PERMISSIONS, `--allow-run=${Deno.execPath()}`];
const paths = Deno.args.filter((arg) => arg.startsWith("tests"));
const withPrograms = paths.some((path) => WITH_PROGRAMS.includes(path));
const codes = [];
if (!withPrograms) codes.push(await runTests(["tests/frameworks"], [...flags, `--ignore=${WITH_PROGRAMS}`]));
if (withPrograms || Deno.args.length === 0) {
  codes.push(await runTests(WITH_PROGRAMS, ["-A", "--config", "tests/peers.json"]));
}
Deno.exit(Math.max(...codes));
