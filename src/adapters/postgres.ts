/**
 * A durable task store in PostgreSQL, for any number of instances on Deno or Node.
 *
 * @module
 */
import { DurableStore, type DurableStoreOptions, namespaceOf, retentionOf } from "../stores/durable.ts";
import type { Store } from "../stores/store.ts";
import { postgresClient, readUrl } from "./postgres/client.ts";
import { postgresTables } from "./postgres/tables.ts";

/**
 * A task store in the PostgreSQL database at `url`. It connects and creates its tables on first use, and reconnects by
 * itself. Instances that share the database can each get, list, answer, cancel or follow any of its tasks.
 *
 * @example
 * ```ts
 * import { postgresStore } from "@callcard/a2a/postgres";
 *
 * const store = postgresStore("postgres://agent@127.0.0.1/agent", { retentionMs: 7 * 24 * 60 * 60 * 1000 });
 * // Pass `store` to `serve` or `createHandler`, and close it once they have stopped.
 * await store.close();
 * ```
 */
export function postgresStore(url: string, options: DurableStoreOptions = {}): Store {
  const retentionMs = retentionOf(options);
  const namespace = namespaceOf(options);
  const { schema } = readUrl(url);
  return new DurableStore(postgresTables(postgresClient(url), { schema, namespace }), retentionMs);
}
