import { httpUrl } from "../../http/url.ts";
import { type JsonObject, tryParse } from "../../lib/json.ts";
import type { Client } from "../../model/client.ts";
import { createClient } from "../../model/create_client.ts";
import type { Skill } from "../../toolkit/skill.ts";
import { contentSkills } from "../../toolkit/skill_tool.ts";
import { choiceOf, CommandError, countOf, parseUrl, UsageError } from "../arguments.ts";
import type { Cli } from "../context.ts";
import { secretOf } from "../exposure.ts";
import { oneLine } from "../terminal.ts";

const PROVIDERS = { openai: "https://api.openai.com/v1", anthropic: "https://api.anthropic.com" };
const STYLES = ["openai", "anthropic"] as const;

/** Whose variables are read. OpenAI's are also those of its Responses API. */
type StyleName = typeof STYLES[number];

function variable(
  cli: Cli,
  style: StyleName,
  suffix: "MODEL" | "BASE_URL" | "API_KEY",
): { name: string; value?: string } {
  const name = `${style.toUpperCase()}_${suffix}`;
  return { name, value: cli.variable(name) || undefined };
}

/** The style decides whose key is sent, so a guess never takes Anthropic's key to a URL that may be someone else's. */
function guessStyle(cli: Cli): StyleName {
  const url = cli.get("base-url");
  if (url) return parseUrl(url)?.origin === PROVIDERS.anthropic ? "anthropic" : "openai";
  const model = cli.get("model");
  if (!model) return STYLES.find((style) => variable(cli, style, "MODEL").value) ?? "openai";
  const usable = (style: StyleName): boolean =>
    !!(variable(cli, style, "BASE_URL").value ?? variable(cli, style, "API_KEY").value);
  if (model.startsWith("claude")) {
    return !usable("anthropic") && variable(cli, "openai", "BASE_URL").value ? "openai" : "anthropic";
  }
  return !usable("openai") && variable(cli, "anthropic", "BASE_URL").value ? "anthropic" : "openai";
}

function checkNoModelIsNeeded(cli: Cli, skills: Skill[]): void {
  const stray = ["base-url", "style", "api-key-env", "max-tokens", "param", "search"].find(cli.has);
  if (stray) throw new UsageError(`--${stray} is for a model; name it with --model NAME`);
  const [skill] = contentSkills(skills);
  if (!skill) return;
  throw new CommandError(
    `The skill ${JSON.stringify(skill.name)} is instructions for a model, and none is set; add --model NAME ` +
      "with OPENAI_API_KEY or ANTHROPIC_API_KEY set, or with --base-url URL for another server",
  );
}

/** The fields of `--param NAME=JSON`. A bare word, as in `reasoning_effort=low`, is text. */
function paramsOf(cli: Cli): JsonObject {
  return Object.fromEntries(
    cli.all("param").map((given) => {
      const [, name, text] = /^([A-Za-z_]\w*)=(.+)$/s.exec(given) ?? [];
      if (!name) throw new UsageError("--param takes a name and a JSON value, as in --param temperature=0.2");
      const value = tryParse(text);
      if (value !== undefined) return [name, value];
      if (/^[a-z][\w.-]*$/i.test(text) && !/^(true|false|null)$/i.test(text)) return [name, text];
      throw new UsageError(`The value of --param ${name} is not JSON; write it like 0.2, true or '{"effort": "low"}'`);
    }),
  );
}

/** The model that the flags or else the variables name, and a description of it that holds no secret. */
export function chooseModel(cli: Cli, skills: Skill[]): { client: Client; description: string } | undefined {
  const asked = choiceOf(cli, "style", [...STYLES, "responses"]);
  const style = asked === "responses" ? "openai" : asked ?? guessStyle(cli);
  const model = cli.get("model") ?? variable(cli, style, "MODEL").value;
  if (!model) {
    checkNoModelIsNeeded(cli, skills);
    return undefined;
  }

  const urlVariable = variable(cli, style, "BASE_URL");
  const custom = cli.get("base-url") ?? urlVariable.value;
  const url = httpUrl(custom ?? PROVIDERS[style]);
  if (!url) {
    const rule = 'must start with "https://" or "http://", and hold no user name or password';
    if (cli.has("base-url")) throw new UsageError(`--base-url ${rule}`);
    throw new CommandError(`${urlVariable.name} ${rule}`);
  }
  const named = cli.get("api-key-env");
  const key = named ? { name: named, value: secretOf(cli, "api-key-env", named) } : variable(cli, style, "API_KEY");
  if (!key.value && !custom) {
    const fix = "set it, or give --base-url URL for a server that needs no key";
    throw new CommandError(`The model ${JSON.stringify(model)} needs ${key.name}, which is not set; ${fix}`);
  }
  // As a reference, so that a "$" in the key is not taken for one.
  const apiKey = key.value && `\${${key.name}}`;
  const withKey = key.value ? `with the key in ${key.name}` : "with no key";
  // OpenAI's latest models take tools only through Responses, which many other servers lack.
  const api = asked ?? (style === "openai" && url.origin === new URL(PROVIDERS.openai).origin ? "responses" : style);
  const settings = { maxTokens: countOf(cli, "max-tokens"), params: paramsOf(cli) };
  return {
    client: createClient({ style: api, model, baseUrl: url.href, apiKey, ...settings }),
    description: oneLine(`${model} at ${url.origin} (${api} style), ${withKey}`),
  };
}
