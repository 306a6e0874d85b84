// A namespace has tables of its own, so no query can reach another's rows.
import { ConfigError } from "../lib/errors.ts";

/** The checked `namespace`, in lower case as SQLite compares names. With it, a name fits PostgreSQL's 63 bytes. */
export function checkedNamespace(namespace: unknown): string | undefined {
  if (namespace === undefined) return undefined;
  if (typeof namespace === "string" && /^[\w-]{1,32}$/.test(namespace)) return namespace.toLowerCase();
  throw new ConfigError(
    "INVALID_OPTION",
    'Cannot open the task store: "namespace" must be 1 to 32 ASCII letters, digits, "_" and "-", such as "billing"',
  );
}

/** The statement with the names of its tables and indexes in `namespace`. */
export function inNamespace(statement: string, namespace: string | undefined): string {
  return namespace ? statement.replace(/\bcallcard_\w+/g, `"${namespace}:$&"`) : statement;
}
