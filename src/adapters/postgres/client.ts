// Makes our client from the URL that a host hands out, which is written for libpq, Prisma or another client.
import postgres, { type Sql } from "postgres";
import { ConfigError, messageOf } from "../../lib/errors.ts";
import { runtimeEnv } from "../../platform/env.ts";

/** A parameter of the same name in the URL overrides each. Times are in seconds. */
const DEFAULTS = {
  // Nothing in a URL shows a pooler in transaction mode, which may run each query on a connection that lacks the
  // prepared statement. Supabase's hangs on pipelined queries before its version 2.10.
  prepare: "false",
  max_pipeline: "1",
  connect_timeout: "5",
  query_timeout: "10",
  cancel_timeout: "2",
  keep_alive: "10",
  application_name: "callcard",
};

/** These tune another client or a host's pooler, or are read here. PostgreSQL would refuse them. */
const NOT_FOR_THE_SERVER = new RegExp(
  "^(schema|pgbouncer|supa|workaround|uselibpqcompat|connection_limit|statement_cache_size|single_use_connections|" +
    "(pool|socket|tcp_user)_timeout|max_(idle_)?connection_lifetime|keepalives.*|fallback_application_name|hostaddr|" +
    "client_encoding|load_balance_hosts|gss.*|krbsrvname|.*_protocol_version|requiressl|" +
    "ssl(accept|compression|sni|certmode))$",
);
/** To ignore one of these would connect less safely than was asked, or as someone else. */
const UNSUPPORTED = /^(ssl(crl|crldir|identity|password)|requirepeer|service|passfile)=|^gssencmode=require$/;

function badUrl(advice: string): ConfigError {
  return new ConfigError("INVALID_OPTION", `Cannot read the task store's URL: ${advice}`);
}

/** Says what other clients' parameters for TLS say, in libpq's. As there, TLS is used whenever the server offers it. */
function setTls(parameters: URLSearchParams): void {
  // Prisma's `sslcert` is the server's authority, where libpq's is the client's own and comes with a key.
  if (parameters.has("sslcert") && !parameters.has("sslkey")) {
    parameters.set("sslrootcert", parameters.get("sslcert")!);
    parameters.delete("sslcert");
  }
  if (parameters.get("sslaccept") === "accept_invalid_certs") parameters.delete("sslrootcert");
  let mode = parameters.get("sslmode") ?? parameters.get("ssl") ?? runtimeEnv("PGSSLMODE") ?? runtimeEnv("PGSSL");
  if (mode === "no-verify" || (!mode && parameters.get("requiressl") === "1")) mode = "require";
  if (parameters.get("sslaccept") === "strict" && mode !== "disable") mode = "verify-full";
  parameters.set("sslmode", mode || "prefer");
}

/** The URL for our client, and the schema that it named, as a quoted identifier. */
export function readUrl(given: string): { url: string; schema?: string } {
  const [, start, path, query] = /^(postgres(?:ql)?:\/\/[^/?]*)([^?]*)(.*)$/i.exec(String(given).trim()) ?? [];
  if (!start) throw badUrl('it must be like "postgres://user:password@host:5432/database"');
  // Otherwise part of the password would be taken for the host, looked up, and shown in errors.
  if (`${path}${query.replace(/[?&]user=[^&/]*/, "")}`.includes("@")) {
    throw badUrl('write "/", "?" and "@" in a password or parameter as %2F, %3F and %40');
  }
  const parameters = new URLSearchParams(query);
  const { schema, connection_limit: max, hostaddr } = Object.fromEntries(parameters);
  if (max !== undefined && !/^[1-9]\d*$/.test(max)) throw badUrl('"connection_limit" must be a whole number above 0');
  setTls(parameters);
  // A certificate is checked against the host's name.
  if (hostaddr && parameters.get("sslmode") !== "verify-full") parameters.set("host", hostaddr);
  // The client would drop the port along with the host before it.
  const port = /:(\d+)$/.exec(start)?.[1];
  if (port && parameters.has("host") && !parameters.has("port")) parameters.set("port", port);
  for (const [name, value] of [...parameters]) {
    if (UNSUPPORTED.test(`${name}=${value}`)) throw badUrl(`the client cannot do what "${name}" asks; take it out`);
    if (NOT_FOR_THE_SERVER.test(name)) parameters.delete(name);
  }
  const all = new URLSearchParams({ ...DEFAULTS, ...max && { max }, ...Object.fromEntries(parameters) });
  return { url: `${start}${path}?${all}`, schema: schema ? `"${schema.replaceAll('"', '""')}"` : undefined };
}

/** A pool that connects on first use, has a timeout on every wait, and reconnects quickly after an outage. */
export function postgresClient(given: string): Sql {
  const { url } = readUrl(given);
  try {
    return postgres(url, { backoff: (retries) => Math.min(retries * 0.05, 0.5), fetch_types: false, onnotice() {} });
  } catch (error) {
    // Such as a certificate's file that is not there.
    throw badUrl(messageOf(error));
  }
}
