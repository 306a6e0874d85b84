import { type Env, homeFolder } from "../config/env.ts";
import { ConfigError } from "../lib/errors.ts";

interface EnvGlobals {
  Deno?: { env: { get(name: string): string | undefined } };
  process?: { env?: Record<string, string | undefined> };
}

/** One variable of the runtime's environment, so that `--allow-env=NAME` is enough. A browser has none. */
export function runtimeEnv(name: string): string | undefined {
  const runtime = globalThis as EnvGlobals;
  if (!runtime.Deno) return runtime.process?.env?.[name];
  try {
    return runtime.Deno.env.get(name);
  } catch (error) {
    if ((error as Error).name !== "NotCapable") throw error;
    throw new ConfigError("ENV_DENIED", `Deno may not read "${name}"; run it with --allow-env=${name}`);
  }
}

export function hasProxyVariable(): boolean {
  try {
    return ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"].some(runtimeEnv);
  } catch {
    // It only adds to the message of another error.
    return false;
  }
}

/** Replaces a `~` that starts a path with the home folder, as a shell would. `where` starts the message of an error. */
export function expandHome(path: string, env: Env, where: string): string {
  if (!/^~([\\/]|$)/.test(path)) return path;
  // A caller's own `env` often holds only secrets.
  const home = homeFolder(env) || homeFolder(runtimeEnv);
  if (home) return home + path.slice(1);
  throw new ConfigError("ENV_UNSET", `${where} starts with "~", but "HOME" is not set; set it, or write the full path`);
}
