import { type Env, expand, lookUp, references } from "../../config/env.ts";
import type { ConfigEntry } from "../../config/inspect.ts";
import { codeOf } from "../../client/errors.ts";

function textsIn(value: unknown): string[] {
  return typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : [`${value}`];
}

function lacksDefault(template: string, name: string): boolean {
  try {
    expand(template, (asked: string) => asked === name ? undefined : "set", "");
    return false;
  } catch (error) {
    return codeOf(error) === "ENV_UNSET";
  }
}

/** Every variable that an entry needs and does not have. Loading it would name only the first. */
export function unsetVariables({ agent, server }: ConfigEntry, env: Env): string[] {
  const templates = textsIn({ ...agent, ...server, prefix: "", skills: [], extensions: [] });
  const names = templates.flatMap((template) =>
    references(template).filter((name) => lookUp(env, name) === undefined && lacksDefault(template, name))
  );
  return [...new Set(names)];
}
