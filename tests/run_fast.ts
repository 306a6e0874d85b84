// `deno task test:fast`: the tests of the core that need no browser, database server, workerd or packed install.
import { runTests } from "./run_tests.ts";

const FOLDERS = "adapters lib config http model platform protocol client server skills tool toolkit".split(" ");

const paths = [...FOLDERS.map((folder) => `tests/${folder}`), "tests/package/imports_test.ts"];
Deno.exit(await runTests(paths, ["-A", "--parallel", "--config", "tests/peers.json"]));
