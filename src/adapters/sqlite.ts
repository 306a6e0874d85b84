/**
 * A durable task store in one SQLite file, for Deno and for Node 22.13 or later.
 *
 * @module
 */
import { writeFileSync } from "node:fs";
import process from "node:process";
import { ConfigError, messageOf } from "../lib/errors.ts";
import { DurableStore, type DurableStoreOptions, namespaceOf, retentionOf } from "../stores/durable.ts";
import { type Store, StoreError } from "../stores/store.ts";
import { FileDriver } from "./sqlite/file_driver.ts";
import { sqliteFailure, sqliteTables } from "./sqlite/tables.ts";

/**
 * Opens the SQLite file at `path` as a task store, creating it if need be; its folder must exist. Several processes on
 * one machine may share the file. Throws a `StoreError` if it cannot be used.
 *
 * @example
 * ```ts
 * import { sqliteStore } from "@callcard/a2a/sqlite";
 *
 * const folder = await Deno.makeTempDir();
 * const store = sqliteStore(`${folder}/tasks.db`, { retentionMs: 7 * 24 * 60 * 60 * 1000 });
 * // Pass `store` to `serve` or `createHandler`, and close it once they have stopped.
 * await store.close();
 * await Deno.remove(folder, { recursive: true });
 * ```
 */
export function sqliteStore(path: string, options: DurableStoreOptions = {}): Store {
  const retentionMs = retentionOf(options);
  return new DurableStore(sqliteTables(open(path, namespaceOf(options))), retentionMs);
}

/** SQLite would let every user of the machine read a new file. It gives its log the mode that the file has. */
function createPrivately(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch {
    // It exists already, or else SQLite fails too and says why.
  }
}

function open(path: string, namespace: string | undefined): FileDriver {
  // SQLite takes an empty path for a temporary database, which would silently lose every task.
  if (typeof path !== "string" || !path.trim()) {
    throw new ConfigError("INVALID_OPTION", 'Cannot open the task store: give the path of a file, such as "tasks.db"');
  }
  // A static import would fail on an older Node before the error below could be thrown.
  const sqlite = process.getBuiltinModule?.("node:sqlite");
  if (!sqlite) {
    throw new StoreError(
      "STORE_UNSUPPORTED",
      `Cannot open the task store: Node ${process.versions.node} has no "node:sqlite"; ` +
        "use Node 22.13 or later, Deno, or postgresStore",
    );
  }
  try {
    if (!/^(:memory:$|file:)/.test(path)) createPrivately(path);
    return new FileDriver(new sqlite.DatabaseSync(path), { namespace });
  } catch (error) {
    const failure = sqliteFailure(error);
    if (failure.code !== "STORE_REFUSED" && failure.code !== "STORE_FAILED") throw failure;
    // Only the operator sees an error from here, so it may give the reason.
    throw new StoreError(
      "STORE_REFUSED",
      `Cannot open the task store "${path}" (${messageOf(error)}): check that its folder exists and may be written to`,
    );
  }
}
