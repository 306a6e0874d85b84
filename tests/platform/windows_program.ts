// Runs a program as if on Windows, and prints the result.
import process from "node:process";
import { runProgram } from "../../src/platform/run_program.ts";

Object.defineProperty(process, "platform", { value: "win32" });
// Deno finds the library's own packages once it has imported it.
await import("cross-spawn");
console.log(JSON.stringify(await runProgram(process.argv.slice(2), new AbortController().signal)));
