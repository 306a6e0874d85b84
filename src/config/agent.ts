import { isObject, type JsonObject } from "../lib/json.ts";
import * as key from "./keys.ts";

/** OAuth 2 client credentials. Each value may hold environment references. */
export interface AgentOAuth {
  /** Where tokens are issued. */
  tokenUrl: string;
  /** The client's id. */
  clientId: string;
  /** The client's secret, best given as a reference such as `${DESK_SECRET}`. */
  clientSecret: string;
  /** The scopes to ask for, separated by spaces. */
  scope?: string;
  /** The API that the token is for, as Auth0 and others ask for it. */
  audience?: string;
  /** The API that the token is for, as RFC 8707 asks for it. */
  resource?: string;
  /** More fields for the token request. */
  params?: Record<string, string>;
}

/** How `callcard login` is to sign in. Each value may hold environment references. */
export interface AgentLogin extends Pick<AgentOAuth, "scope" | "audience" | "resource" | "params"> {
  /** The id of a public client. Without it, one is registered. */
  clientId?: string;
  /** Never set: the provider is found from the agent. */
  tokenUrl?: undefined;
  /** Never set: a login has no secret. */
  clientSecret?: undefined;
}

/** How to reach a remote agent. Plain data: references such as `${TOKEN}` stay as written until a request is made. */
export interface Agent {
  /** The URL of the agent's card, or the base URL under which `.well-known` holds it. */
  card: string;
  /** Sent to the card's origin, to `url` and to `allowOrigins`, and nowhere else. */
  headers?: Record<string, string>;
  /** Milliseconds for one whole call. 300,000 by default. */
  timeout?: number;
  /** Milliseconds between polls. By default 25, growing to a sixth of the time waited. */
  pollEvery?: number;
  /** How a task is followed: by a stream, by reading it again and again, or in one request. By default the card decides. */
  follow?: "stream" | "poll" | "wait";
  /** The endpoint to call, in place of the one on the card. */
  url?: string;
  /** Starts each tool's name, in place of the name on the card. */
  prefix?: string;
  /** Other origins that the card may name, and that get the credentials. */
  allowOrigins?: string[];
  /** Keeps only these of the card's skills. */
  skills?: string[];
  /** `"one"` makes one tool for the whole agent, whose description lists its skills. `"each"` by default. */
  tools?: "each" | "one";
  /** `"person"` lets only a person answer the agent's questions. */
  answers?: "person";
  /** For an agent that gives an id of its own to each token (`"join"`), or to each longer copy of its text (`"last"`). */
  pieces?: "join" | "last";
  /** The URIs of the protocol extensions to ask for. */
  extensions?: string[];
  /** Gets a bearer token with client credentials or, without a `tokenUrl`, says how to log in. */
  oauth?: AgentOAuth | AgentLogin;
  /** A program that prints a bearer token, and its arguments. It is started with no shell. */
  tokenCommand?: string[];
}

export const OAUTH_KEYS: key.Keys<AgentOAuth> = {
  tokenUrl: key.TEXT,
  clientId: { ...key.TEXT, read: key.readScalar },
  clientSecret: { ...key.TEXT, read: key.readScalar },
  scope: { ...key.TEXTS, read: (value) => key.TEXTS.read(value)?.join(" ") },
  audience: key.TEXT,
  resource: key.TEXT,
  params: key.TEXT_MAP,
};

function readOAuth(value: unknown): Agent["oauth"] {
  if (!isObject(value)) return undefined;
  const oauth = key.readFields(value, OAUTH_KEYS);
  const isClient = oauth.tokenUrl && oauth.clientId && oauth.clientSecret;
  // Client credentials with a key missing or misspelt must not pass for a login.
  const isLogin = !Object.keys(value).some((name) => /secret|token/i.test(name));
  return isClient || isLogin ? oauth as Agent["oauth"] : undefined;
}

export const AGENT_KEYS: key.Keys<Agent> = {
  card: key.TEXT,
  headers: key.HEADERS,
  timeout: key.MILLISECONDS,
  pollEvery: key.MILLISECONDS,
  follow: key.oneOf(["stream", "poll", "wait"]),
  url: key.TEXT,
  prefix: key.TEXT,
  allowOrigins: key.TEXTS,
  skills: key.TEXTS,
  tools: key.oneOf(["each", "one"], '; to keep only some skills, use "skills"'),
  // This key guards approvals, so a value that is misspelt turns it on all the same.
  answers: { expected: '"person"', read: () => "person" },
  pieces: key.oneOf(["join", "last"]),
  extensions: key.TEXTS,
  oauth: {
    expected: 'an object with "tokenUrl", "clientId" and "clientSecret", or for a login with no URL or secret',
    read: readOAuth,
  },
  tokenCommand: {
    expected: 'a list of a program and its arguments, such as ["gcloud", "auth", "print-access-token"]',
    read(value) {
      const words = key.readList(value, key.readScalar);
      return words?.[0] ? words : undefined;
    },
  },
};

export function readAgent(entry: JsonObject): Agent | undefined {
  const fields = key.readFields(entry, AGENT_KEYS);
  return fields.card && !key.unclearRestriction(entry, AGENT_KEYS) ? fields as Agent : undefined;
}

/**
 * Builds the descriptor that an entry of an `agents` block stands for: a copy of the options, without the unset ones.
 *
 * @example
 * ```ts
 * import { agent } from "@callcard/a2a";
 *
 * console.log(agent({ card: "https://desk.example", headers: { Authorization: "Bearer ${DESK_TOKEN}" } }));
 * ```
 */
export function agent(options: Agent): Agent {
  const set = (Object.keys(AGENT_KEYS) as (keyof Agent)[]).filter((name) => options[name] !== undefined);
  return { card: options.card, ...Object.fromEntries(set.map((name) => [name, structuredClone(options[name])])) };
}

/**
 * Turns an `agents` block into a descriptor for each entry that is on, sorted by key. It reads neither the network nor
 * the environment, and never throws: an entry without a `card` is left out. `parseConfig` says what was left out, and why.
 *
 * @example
 * ```ts
 * import { parseAgentsConfig } from "@callcard/a2a";
 *
 * const agents = parseAgentsConfig({
 *   calc: { card: "http://calc.local/card.json", timeout: 5000 },
 *   old: { card: "http://old.local/card.json", disabled: true },
 * });
 * console.log(agents); // [{ card: "http://calc.local/card.json", timeout: 5000 }]
 * ```
 */
export function parseAgentsConfig(block: unknown): Agent[] {
  if (!isObject(block)) return [];
  return Object.keys(block).sort(key.byCodePoint).flatMap((id) => {
    const entry = block[id];
    return isObject(entry) && !key.offSwitch(entry) ? readAgent(entry) ?? [] : [];
  });
}
