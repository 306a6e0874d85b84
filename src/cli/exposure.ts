// What `serve` and `mcp --http` listen on, and who may reach it.
import { type ListenAddress, parseAddress } from "../adapters/listener.ts";
import { bearerAuth } from "../auth/bearer_auth.ts";
import { isLoopback, isWildcard } from "../http/host.ts";
import { messageOf } from "../lib/errors.ts";
import type { Auth } from "../server/access.ts";
import { CommandError, parseUrl, UsageError } from "./arguments.ts";
import type { Cli } from "./context.ts";
import { hasSystemCode } from "./io.ts";

export interface Exposure {
  address: ListenAddress;
  auth?: Auth;
  /** The `headers` of a config entry that calls it. */
  headers?: Record<string, string>;
}

/** The secret in the variable that an option names. */
export function secretOf(cli: Cli, option: string, name: string): string {
  const secret = /^[A-Za-z_]\w*$/.test(name) ? cli.io.env(name)?.trim() : undefined;
  cli.conceal(secret);
  if (secret) return secret;
  // A name that is not in capitals is probably the secret itself, so it is not repeated.
  if (!/^[A-Z][A-Z\d_]*$/.test(name)) {
    throw new UsageError(
      `--${option} takes the name of a variable that is set, without "$", and not the secret itself`,
    );
  }
  throw new CommandError(`--${option} names "${name}", which is not set; set it, or use --env-file`);
}

function addressOf(text: string): ListenAddress {
  try {
    return parseAddress(text);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function exposureOf(cli: Cli, where: string): Exposure {
  const address = addressOf(where);
  const name = cli.get("token-env");
  if (name) {
    const auth = bearerAuth({ [name]: secretOf(cli, "token-env", name) });
    return { address, auth, headers: { Authorization: `Bearer \${${name}}` } };
  }
  if (isLoopback(address.hostname) || cli.has("public")) return { address };
  throw new UsageError(
    `Anyone who can reach "${address.hostname}" could use this server; ` +
      "require a token with --token-env NAME, or accept that with --public",
  );
}

/** Rethrows an error, with the fix if it is that the port is taken. `option` is what chooses the port. */
export function explainListening(error: unknown, { port }: ListenAddress, option: string): never {
  if (!(error instanceof Error && hasSystemCode(error.cause, "EADDRINUSE"))) throw error;
  throw new CommandError(`Cannot listen: port ${port} is in use; choose another with ${option}`);
}

/** Whether a URL leads back to a server at this address, as its own entry in its config would. */
export function leadsTo({ hostname, port }: ListenAddress, url: string): boolean {
  const to = parseUrl(url);
  if (to?.port !== `${port}`) return false;
  return to.hostname === hostname || (isLoopback(to.hostname) && (isLoopback(hostname) || isWildcard(hostname)));
}
