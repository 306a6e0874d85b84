// `deno task test [paths or flags]`: runs the tests with their own config and a PostgreSQL of their own, then prints the
// totals on one line. Those in `tests/frameworks/` are left to `deno task test:peers`.
import { runTests } from "./run_tests.ts";
import { installedPostgres, startCluster } from "./stores/postgres_cluster.ts";

/** More than there are cores, since many tests wait for another process. */
const JOBS = navigator.hardwareConcurrency + 1;

const interrupted = new AbortController();
// Left to their defaults, these would end this process before it had stopped the database.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) Deno.addSignalListener(signal, () => interrupted.abort());

async function runWithPostgres() {
  await using cluster = installedPostgres() || Deno.env.get("CI") ? await startCluster() : undefined;
  if (!cluster) console.log('PostgreSQL is not installed, so its tests are skipped: "apt-get install postgresql"');
  if (interrupted.signal.aborted) return 130;
  return await runTests(["tests"], ["-A", "--parallel", "--config", "tests/peers.json", "--ignore=tests/frameworks"], {
    env: { DENO_JOBS: String(JOBS), ...cluster && { CALLCARD_TEST_POSTGRES: cluster.url } },
    signal: interrupted.signal,
  });
}

Deno.exit(await runWithPostgres());
