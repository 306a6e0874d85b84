// The variables that an entry of a config reads.
import { ConfigError } from "../lib/errors.ts";
import { expand, references } from "./env.ts";
import type { ConfigEntry } from "./inspect.ts";

type Described = Pick<ConfigEntry, "agent" | "server">;

/** The texts of an entry that may hold references. */
export function templatesOf({ agent, server }: Described): string[] {
  const textsIn = (value: unknown): string[] =>
    typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : [`${value}`];
  return textsIn({ ...agent, ...server, prefix: "", skills: [], extensions: [] });
}

function lacksDefault(template: string, name: string): boolean {
  try {
    expand(template, (asked: string) => asked === name ? undefined : "set", "");
    return false;
  } catch (error) {
    return error instanceof ConfigError && error.code === "ENV_UNSET";
  }
}

/** The variables that must be set, since somewhere they have no default. */
export function requiredVariables(entry: Described): string[] {
  const names = templatesOf(entry).flatMap((text) => references(text).filter((name) => lacksDefault(text, name)));
  return [...new Set(names)];
}
