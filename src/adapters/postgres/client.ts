import postgres, { type Sql } from "postgres";
import { ConfigError } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import { failureOf, type FailurePatterns } from "../../stores/failures.ts";
import type { StoreError } from "../../stores/store.ts";

/** In seconds. A parameter of the same name in the URL overrides each. */
const TIMEOUTS = { connect_timeout: 5, query_timeout: 10, cancel_timeout: 2, keep_alive: 10 };

/** Hosts add these to their URLs for other clients or for their own pooler. PostgreSQL would refuse them. */
const HOST_PARAMETERS = [
  "schema",
  "pgbouncer",
  "supa",
  "connection_limit",
  "pool_timeout",
  "socket_timeout",
  "statement_cache_size",
  "max_connection_lifetime",
  "max_idle_connection_lifetime",
  "single_use_connections",
  "uselibpqcompat",
  "workaround",
];

/** The schema that the URL's `schema` names, as a quoted identifier. */
export function schemaOf(url: string): string | undefined {
  const name = parametersOf(url.trim()).get("schema");
  return name ? `"${name.replaceAll('"', '""')}"` : undefined;
}

/** A pool that connects on first use, has a timeout on every wait, and reconnects quickly after an outage. */
export function postgresClient(url: string): Sql {
  const address = typeof url === "string" ? url.trim() : "";
  const afterHost = /^postgres(?:ql)?:\/\/[^/?]*(.*)$/i.exec(address)?.[1];
  if (afterHost === undefined) throw badUrl('it must be like "postgres://user:password@host:5432/database"');
  // Otherwise part of the password would be taken for the host, looked up, and shown in errors.
  if (afterHost.includes("@")) throw badUrl('write "/", "?" and "@" in a password or parameter as %2F, %3F and %40');
  const parameters = parametersOf(address);
  const isPooled = parameters.get("pgbouncer") === "true" || parameters.has("supa") ||
    parameters.get("workaround") === "supabase-pooler.vercel";
  const limit = parameters.get("connection_limit");
  if (limit !== null && !/^[1-9]\d*$/.test(limit)) throw badUrl('"connection_limit" must be a whole number above 0');
  if (limit !== null && !parameters.has("max")) parameters.set("max", limit);
  for (const name of HOST_PARAMETERS) parameters.delete(name);
  return postgres(`${address.split("?")[0]}?${parameters}`, {
    // A pooler in transaction mode may run each query on another connection, which lacks the prepared statement.
    // Supabase's hangs on pipelined queries before its version 2.10.
    ...(isPooled && { prepare: false, max_pipeline: 1 }),
    ...Object.fromEntries(Object.entries(TIMEOUTS).filter(([name]) => !parameters.has(name))),
    backoff: (retries) => Math.min(retries * 0.05, 0.5),
    connection: { application_name: "callcard" },
    fetch_types: false,
    onnotice: () => {},
  });
}

function parametersOf(url: string): URLSearchParams {
  return new URLSearchParams(/\?.*/.exec(url)?.[0]);
}

function badUrl(advice: string): ConfigError {
  return new ConfigError("INVALID_OPTION", `Cannot read the task store's URL: ${advice}`);
}

// By SQLSTATE (appendix A of PostgreSQL's manual), then by the codes of the client and of sockets.
const FAILURES: FailurePatterns = {
  STORE_FULL: /^53100$/,
  STORE_REFUSED: /^(28...|3D000|3F000|42501)$|TLS|SSL|CERT|SASL|AUTH/,
  STORE_DAMAGED: /^XX00[12]$/,
  STORE_UNAVAILABLE: /^((08|40|53|57|58)...|25006|55P03|26000)$|^CONNECT|_TIMEOUT$|^E(?!RR_)[A-Z_]+$/,
};

export function postgresFailure(thrown: unknown): StoreError {
  return failureOf(FAILURES, isObject(thrown) ? String(thrown.code) : "", thrown);
}
