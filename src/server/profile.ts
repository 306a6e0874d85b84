import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject, listOf, textOf } from "../lib/json.ts";
import { invalidOption } from "./limits.ts";

/** A protocol extension that the agent supports. */
export interface AgentExtension {
  /** Identifies it. */
  uri: string;
  /** How the agent uses it. */
  description?: string;
  /** Whether a caller must ask for it in order to send. */
  required?: boolean;
  /** Its settings. */
  params?: JsonObject;
}

/** A card's JWS, without its payload. */
export interface CardSignature {
  /** The protected header, in base64url. */
  protected: string;
  /** The signature, in base64url. */
  signature: string;
}

/** What an agent's card says about it. */
export interface AgentProfile {
  /** Callers' tool names start with it. */
  name?: string;
  /** What the agent is for. */
  description?: string;
  /** The agent's own version. */
  version?: string;
  /** Who runs it. */
  provider?: { organization: string; url: string };
  /** The address of the agent's icon. */
  iconUrl?: string;
  /** The address of the agent's documentation. */
  documentationUrl?: string;
  /** The names of the skills to offer. All of the toolkit's by default. */
  skills?: string[];
  /** The skill that runs when the caller names none. */
  defaultSkill?: string;
  /** The agent's public address. By default, the one that each request came to. */
  url?: string;
  /** The path that the handler is mounted under, such as `/agent`. */
  basePath?: string;
  /** The extensions that it supports. */
  extensions?: AgentExtension[];
  /** What authenticated callers see in place of the public card's description, and the skills that they see besides. */
  extendedCard?: { description?: string; skills?: string[] };
  /** Signs the card. `cardSigner` makes one. It needs `url`, except under `serve` on loopback. */
  sign?: (card: JsonObject) => Promise<CardSignature | CardSignature[]>;
}

const isText = (value: unknown): boolean => typeof value === "string";
const isUrl = (value: unknown): boolean => typeof value === "string" && URL.canParse(value);
const isNames = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.every(isText));

const RULES: Record<keyof AgentProfile, [test: (value: unknown) => boolean, rule: string]> = {
  name: [(value) => !!textOf(value), "a string that is not empty"],
  description: [isText, "a string"],
  version: [isText, 'a string such as "1.0.0"'],
  provider: [(value) => isObject(value) && isText(value.organization) && isText(value.url), "{ organization, url }"],
  iconUrl: [isUrl, 'a URL such as "https://example.com/icon.png"'],
  documentationUrl: [isUrl, 'a URL such as "https://example.com/docs"'],
  skills: [isNames, "a list of skill names"],
  defaultSkill: [isText, "a skill's name"],
  url: [
    (value) => isText(value) && /^https?:\/\/[^\s?#@]+$/i.test(`${value}`) && URL.canParse(`${value}`),
    "an http or https URL without credentials or a query",
  ],
  basePath: [(value) => isText(value) && !/[\s?#*:]/.test(`${value}`), 'a path such as "/agent"'],
  extensions: [
    (value) => Array.isArray(value) && listOf(value).every((item) => isObject(item) && textOf(item.uri)),
    "a list of { uri, description?, required?, params? }",
  ],
  extendedCard: [(value) => isObject(value) && isNames(value.skills), "{ description?, skills? }"],
  sign: [(value) => typeof value === "function", "a function made by cardSigner"],
};

/** The profile may come from a config file, so nothing about it is taken on trust. */
export function checkedProfile(given: AgentProfile | JsonObject = {}): AgentProfile {
  for (const [key, [test, rule]] of Object.entries(RULES)) {
    const value = (given as JsonObject)[key];
    if (value !== undefined && !test(value)) throw invalidOption(`"a2a.${key}" must be ${rule}`);
  }
  return given;
}

/** A warning for each key that is ignored, which is most often a misspelt one. */
export function unknownKeyWarnings(profile: AgentProfile): ConfigError[] {
  const known = Object.keys(RULES);
  return Object.entries(profile)
    .filter(([key, value]) => value !== undefined && !known.includes(key))
    .map(([key]) =>
      new ConfigError("UNKNOWN_OPTION", `${JSON.stringify(`a2a.${key}`)} is ignored; the keys are ${known.join(", ")}`)
    );
}
