import { NotUtf8, readText } from "../http/body.ts";
import type { Env } from "../config/env.ts";
import { inspectDocument, type Inspection, inspectObject } from "../config/inspect.ts";
import { parseDocument } from "../config/jsonc.ts";
import { CallcardError, ConfigError, type ErrorDetails } from "../lib/errors.ts";
import { globalFetch } from "../http/fetch.ts";
import { classifyNetworkError } from "../http/network_error.ts";
import { withoutQuery, withoutUserInfo } from "../http/url.ts";
import { retryAfterMs } from "../lib/retry.ts";
import { isObject } from "../lib/json.ts";
import { runtimeEnv } from "../platform/env.ts";
import { readTextFile } from "../platform/file.ts";
import { withTimeout } from "../lib/with_timeout.ts";
import { withEditorVariables } from "./editor_variables.ts";
import type { ToolkitOptions } from "./options.ts";

/** A config, and what its entries may do. */
export interface LoadedConfig extends Inspection {
  /** What messages call it. */
  name: string;
  /** Where its references get their values. */
  env: Env;
  mayStartCommands: boolean;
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

async function download(url: string, name: string, { fetch = globalFetch, signal }: Options): Promise<string> {
  const failure = (why: string, details?: ErrorDetails): ConfigError =>
    new ConfigError("CONFIG_UNREACHABLE", `Cannot fetch ${name}: ${why}`, details);
  const timedOut = (): Error => failure(`it took more than ${TIMEOUT_MS}ms`);
  try {
    return await withTimeout({ ms: TIMEOUT_MS, signal, timedOut }, async ({ signal }) => {
      const response = await fetch(url, { signal });
      const text = await readText(response, MAX_BYTES, { signal });
      const { ok, status, headers } = response;
      if (!ok) {
        throw failure(`the server answered ${status}; check the URL`, { status, retryAfterMs: retryAfterMs(headers) });
      }
      if (text === undefined) throw failure("it is larger than 10 MiB");
      if (/^\s*</.test(text)) throw failure("it is a web page; use the URL of the raw file");
      return text;
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof CallcardError) throw error;
    if (error instanceof NotUtf8) throw failure("it is not UTF-8; save it as UTF-8");
    // The runtime's own message quotes the whole URL.
    if (classifyNetworkError(error) === "denied") throw failure("Deno may not reach it; run it with --allow-net");
    throw failure("the request failed; check the URL, that the server is up and, in a browser, that it allows CORS");
  }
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
  return { ...inspectDocument(document), name: location, env: withEditorVariables(env, file), mayStartCommands: true };
}
