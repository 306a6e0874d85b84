import type { Env } from "../config/env.ts";
import { inspectDocument, type Inspection, inspectObject } from "../config/inspect.ts";
import { parseDocument } from "../config/jsonc.ts";
import type { Failure } from "../http/failure.ts";
import { request } from "../http/request.ts";
import { withoutQuery, withoutUserInfo } from "../http/url.ts";
import { ConfigError, type ErrorDetails } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { withTimeout } from "../lib/deadline.ts";
import { runtimeEnv } from "../platform/env.ts";
import { readTextFile } from "../platform/file.ts";
import { withEditorVariables } from "./editor_variables.ts";
import { lockBeside } from "./lock/load_lock.ts";
import type { ToolkitOptions } from "./toolkit.ts";

/** A config, and what its entries may do. */
export interface LoadedConfig extends Inspection {
  /** What messages call it. */
  name: string;
  /** Where its references get their values. */
  env: Env;
  mayStartCommands: boolean;
  /** Where its lock would be, if it is a file. */
  lockPath?: string;
}

type Options = Pick<ToolkitOptions, "env" | "fetch" | "signal" | "trustConfig">;

const MAX_BYTES = 10 * 2 ** 20;
const TIMEOUT_MS = 10_000;

export function untrusted(what: string): ConfigError {
  const message = `a config from a URL may not ${what}; if you trust it, pass trustConfig: true to createToolkit`;
  return new ConfigError("CONFIG_UNTRUSTED", message);
}

function refuseEnv(): never {
  throw untrusted("read the environment");
}

function download(url: string, name: string, { fetch, signal }: Options): Promise<string> {
  const failure = (why: string, details?: ErrorDetails): ConfigError =>
    new ConfigError("CONFIG_UNREACHABLE", `Cannot fetch ${name}: ${why}`, details);
  const fail = ({ kind, why, details }: Failure): Error =>
    failure(kind === "too-large" ? "it is larger than 10 MiB" : why, details);
  const timedOut = (): Error => failure(`it took more than ${TIMEOUT_MS}ms`);
  return withTimeout({ ms: TIMEOUT_MS, signal, timedOut }, async ({ signal }) => {
    const reply = await request(url, { fetch, signal, maxBytes: MAX_BYTES, redirect: "follow", fail });
    if (!reply.ok) {
      reply.close();
      throw failure(`the server answered ${reply.status}; check the URL`, reply.details);
    }
    const text = await reply.text();
    if (/^\s*</.test(text)) {
      throw failure("it is a web page; use the URL of the raw file, and one that needs no sign-in");
    }
    return text;
  });
}

/** Reads and inspects a config given as a path, a URL or an object. Throws if it cannot be read at all. */
export async function loadConfig(source: string | URL | object, options: Options = {}): Promise<LoadedConfig> {
  const env = options.env ?? runtimeEnv;
  if (isObject(source) && !(source instanceof URL)) {
    return { ...inspectObject(source), name: "the config", env, mayStartCommands: true };
  }
  const location = source instanceof URL ? source.href : source;
  // Text is refused before it can be quoted as a path, secrets and all.
  if (typeof location !== "string" || /^\s*(\{|$)|\n/.test(location)) {
    const message = '"mcpConfig" must be a path, a URL or an object; for the text of a config, pass parseConfig(text)';
    throw new ConfigError("CONFIG_INVALID", message);
  }
  if (/^https?:/i.test(location)) {
    // Credentials and a query may be secrets.
    const name = withoutQuery(withoutUserInfo(location));
    const document = parseDocument(await download(location, JSON.stringify(name), options), JSON.stringify(name));
    const trusted = options.trustConfig === true;
    return { ...inspectDocument(document), name, env: trusted ? env : refuseEnv, mayStartCommands: trusted };
  }
  const file = /^file:/i.test(location) ? new URL(location) : location;
  const document = parseDocument(await readTextFile(file), JSON.stringify(location));
  const local = { env: withEditorVariables(env, file), mayStartCommands: true, lockPath: lockBeside(file) };
  return { ...inspectDocument(document), name: location, ...local };
}
