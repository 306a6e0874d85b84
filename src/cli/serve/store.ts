import { relative, resolve } from "node:path";
import process from "node:process";
import { expand } from "../../config/env.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { memoryStore } from "../../stores/memory.ts";
import { type Store, StoreError } from "../../stores/store.ts";
import { parseUrl, UsageError } from "../arguments.ts";
import type { Cli } from "../context.ts";

/** An open store, and a description of it that holds no secret. */
export interface OpenStore {
  store: Store;
  description: string;
}

async function openPostgres(cli: Cli, url: string, namespace: string | undefined): Promise<OpenStore> {
  const { postgresStore } = await import("../../adapters/postgres.ts");
  const { host = "", pathname = "", password = "" } = parseUrl(url) ?? {};
  cli.conceal(password);
  const place = `PostgreSQL at ${host}${pathname}`;
  let store: Store;
  try {
    store = postgresStore(url, { namespace });
  } catch (error) {
    // The client's own errors quote the URL.
    throw error instanceof CallcardError ? error : new UsageError("--store is not a valid PostgreSQL URL");
  }
  try {
    // The store connects on first use, and a wrong URL should stop the start, not fail the first caller.
    await store.get("start");
    return { store, description: place };
  } catch (error) {
    await store.close();
    if (!(error instanceof StoreError)) throw error;
    throw new StoreError(error.code, `Cannot use ${place}: ${messageOf(error.cause ?? error)}; check --store`);
  }
}

/** A store holds one agent, so each module and name gets its own file. */
export function defaultFile(cli: Cli, source: string): string {
  const path = relative(cli.path("."), cli.path(source));
  const words = `${path} ${cli.get("name") ?? ""}`.match(/[\p{L}\p{N}_.]+/gu) ?? [];
  return `${["callcard", ...words].join("-")}.sqlite`;
}

/** References are expanded, so that a password need not be on the command line. */
export async function openStore(cli: Cli, given: string, namespace?: string): Promise<OpenStore> {
  const where = expand(given, cli.io.env, "--store").trim();
  if (where === "memory" || where === ":memory:") {
    return { store: memoryStore(), description: "memory, so tasks are lost on exit" };
  }
  if (/^postgres(ql)?:/i.test(where)) return await openPostgres(cli, where, namespace);
  // Another way to name a database may hold a password, which must not be shown or become the name of a file.
  if (/^(\w{2,}:|(sqlite|postgres(ql)?)$)|:\/\/|(password|pwd)\s*=/i.test(where)) {
    throw new UsageError("--store must be memory, the path of a SQLite file, or a postgres:// URL");
  }
  if (!("Deno" in globalThis || process.getBuiltinModule("node:sqlite"))) {
    const fix = "use Node 22.13 or later, or give --store memory or --store postgres://…";
    throw new StoreError(
      "STORE_UNSUPPORTED",
      `Cannot keep tasks in a file: Node ${process.versions.node} has no SQLite; ${fix}`,
    );
  }
  const { sqliteStore } = await import("../../adapters/sqlite.ts");
  return { store: sqliteStore(cli.path(where), { namespace }), description: `SQLite in ${resolve(cli.path(where))}` };
}
