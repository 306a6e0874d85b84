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
  /** Milliseconds between polls. By default polling starts at 25 and backs off to 1,000. */
  pollEvery?: number;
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

const OPTIONAL_KEYS = [
  "headers",
  "timeout",
  "pollEvery",
  "url",
  "prefix",
  "allowOrigins",
  "skills",
  "tools",
  "answers",
  "pieces",
  "extensions",
  "oauth",
  "tokenCommand",
] as const;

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
  const set = OPTIONAL_KEYS.filter((key) => options[key] !== undefined);
  return { card: options.card, ...Object.fromEntries(set.map((key) => [key, structuredClone(options[key])])) };
}
