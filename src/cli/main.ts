/**
 * The `callcard` command, for Deno. Run it with `--help`. On Node it is the package's `bin`: `npx callcard`.
 *
 * @module
 */
import process from "node:process";
import { main } from "./program.ts";

// An open standard input, or a timer in a served module, must not keep the process alive.
if (import.meta.main) main(process.argv.slice(2)).then((status) => process.exit(status));
