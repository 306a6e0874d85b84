/**
 * A durable task store in PostgreSQL, for any number of instances on Deno or Node.
 *
 * @module
 */
import { DurableStore, type DurableStoreOptions, retentionOf } from "../stores/durable.ts";
import { checkedNamespace } from "../stores/namespace.ts";
import { NotificationFeed } from "./postgres/feed.ts";
import { PostgresTables } from "./postgres/tables.ts";
import type { Store } from "../stores/store.ts";
import { postgresClient, schemaOf } from "./postgres/client.ts";

export type { DurableStoreOptions };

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
  const namespace = checkedNamespace(options.namespace);
  const sql = postgresClient(url);
  const tables = new PostgresTables(sql, { schema: schemaOf(url), namespace });
  return new DurableStore(tables, retentionMs, (followers) => {
    return new NotificationFeed(sql, followers, (ids) => tables.versions(ids));
  });
}
