// Who may reach what `serve` and `mcp --http` listen on.
import { type ListenAddress, parseAddress } from "../adapters/listener.ts";
import { bearerAuth } from "../auth/bearer_auth.ts";
import { ConfigError, messageOf } from "../lib/errors.ts";
import { isLoopback, isWildcard } from "../http/host.ts";
import { runtimeEnv } from "../platform/env.ts";
import type { Auth } from "../server/access.ts";
import { type CommandLine, UsageError } from "./arguments.ts";
import { conceal } from "./printable.ts";
import { hasSystemCode } from "./system_error.ts";
import { parseUrl } from "./url.ts";

export interface Exposure {
  address: ListenAddress;
  auth?: Auth;
  /** The `headers` of a config entry that calls it. */
  headers?: Record<string, string>;
}

/** The secret in the variable that an option names. */
export function secretOf(option: string, name: string): string {
  const secret = /^[A-Za-z_]\w*$/.test(name) ? runtimeEnv(name)?.trim() : undefined;
  if (secret) {
    conceal(secret);
    return secret;
  }
  // A name that is not in capitals is probably the secret itself, so it is not repeated.
  if (!/^[A-Z][A-Z\d_]*$/.test(name)) {
    throw new UsageError(
      `--${option} takes the name of a variable that is set, without "$", and not the secret itself`,
    );
  }
  throw new ConfigError("ENV_UNSET", `--${option} names "${name}", which is not set; set it, or use --env-file`);
}

function addressOf(text: string): ListenAddress {
  try {
    return parseAddress(text);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function exposureOf(args: CommandLine, where: string): Exposure {
  const address = addressOf(where);
  const name = args.get("token-env");
  if (name && args.has("public")) throw new UsageError("Give --token-env or --public, not both");
  if (name) {
    const auth = bearerAuth({ [name]: secretOf("token-env", name) });
    return { address, auth, headers: { Authorization: `Bearer \${${name}}` } };
  }
  if (isLoopback(address.hostname) || args.has("public")) return { address };
  throw new UsageError(
    `Anyone who can reach "${address.hostname}" could use this server; ` +
      "require a token with --token-env NAME, or accept that with --public",
  );
}

/** Rethrows an error, with the fix if it is that the port is taken. `option` is what chooses the port. */
export function explainListening(error: unknown, { port }: ListenAddress, option: string): never {
  if (!(error instanceof Error && hasSystemCode(error.cause, "EADDRINUSE"))) throw error;
  throw new ConfigError("LISTEN_FAILED", `Cannot listen: port ${port} is in use; choose another with ${option}`);
}

/** Whether a URL leads back to a server at this address, as its own entry in its config would. */
export function leadsTo({ hostname, port }: ListenAddress, url: string): boolean {
  const to = parseUrl(url);
  if (to?.port !== `${port}`) return false;
  return to.hostname === hostname || (isLoopback(to.hostname) && (isLoopback(hostname) || isWildcard(hostname)));
}
