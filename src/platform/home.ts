import { type Env, homeFolder } from "../config/env.ts";
import { ConfigError } from "../lib/errors.ts";
import { runtimeEnv } from "./env.ts";

/** Replaces a `~` that starts a path with the home folder, as a shell would. `where` starts the message of an error. */
export function expandHome(path: string, env: Env, where: string): string {
  if (!/^~([\\/]|$)/.test(path)) return path;
  // A caller's own `env` often holds only secrets.
  const home = homeFolder(env) || homeFolder(runtimeEnv);
  if (home) return home + path.slice(1);
  throw new ConfigError("ENV_UNSET", `${where} starts with "~", but "HOME" is not set; set it, or write the full path`);
}
