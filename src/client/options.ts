import { quote } from "../lib/quote.ts";
import type { Env } from "../config/env.ts";
import type { Fetch } from "../http/fetch.ts";
import type { JsonObject } from "../lib/json.ts";
import { memoryDefault } from "../platform/memory.ts";
import { FILE_LIMITS } from "../tool/show_file.ts";
import type { Agent } from "../config/agent.ts";
import type { AgentCard } from "../protocol/card.ts";
import type { Caller } from "../tool/tool.ts";

/** How much the client takes from an agent. A refusal names the limit that it hit. */
export interface RemoteLimits {
  /** The size of a card. 1 MiB by default. */
  cardBytes?: number;
  /** The skills on a card. 1,000 by default. */
  cardSkills?: number;
  /** Milliseconds to load a card, unless the agent's `timeout` is shorter. 10,000 by default. */
  cardMs?: number;
  /** The redirects of one request. 5 by default. */
  redirects?: number;
  /** The size of one response or event, and of the answer that they add up to. 32 MiB by default. */
  responseBytes?: number;
  /** In a toolkit: the characters of one result that a model is given at once. 100,000 by default. */
  outputChars?: number;
  /** In a toolkit: the memory for files that may be passed on. 32 MiB by default. */
  fileCacheBytes?: number;
}

/** What the `credentials` option is called with, before each request to an agent. */
export interface CredentialsRequest {
  /** The agent's key in the config. An agent that was given without a config has none. */
  id?: string;
  /** The agent's entry, with its references unexpanded. */
  agent: Agent;
  /** The agent's card, unless this is the request for it. */
  card?: AgentCard;
  /** What is about to be sent. Header names are in lower case. */
  request: { method: string; url: string; headers: Record<string, string>; body?: string };
  /** Whom the call is made for. Loading the cards has no caller. */
  caller?: Caller;
  /** True when the request has just been refused with 401. It is retried only once. */
  retry: boolean;
  /** With `retry`: the headers that you gave last time, with lower-case names, and the 401's `WWW-Authenticate`. */
  refused?: { headers: Record<string, string>; challenge?: string };
  /** Aborts when the call ends early. */
  signal: AbortSignal;
}

/** Headers for one request, or nothing. A header whose value is `undefined` is left out. */
export type CredentialHeaders = Record<string, string | undefined> | Headers | undefined;

/** Gives the headers for one request to an agent. They are sent as they are. If it throws, nothing is sent. */
export type Credentials = (request: CredentialsRequest) => CredentialHeaders | Promise<CredentialHeaders>;

/** The command's own `credentials`, which know the command that mends a refusal. */
export interface LoginCredentials extends Credentials {
  /** Says what to do when an agent refuses for good, with a 401 or 403. It ends the error's message. */
  advice?(agent: Agent, id?: string): string | undefined;
}

/** How to reach agents. */
export interface RemoteOptions {
  /** Where references such as `${TOKEN}` get their values. By default, the runtime's environment. */
  env?: Env;
  /** Makes every request. By default, the runtime's `fetch`. */
  fetch?: Fetch;
  /** Gives headers for each request to an agent, such as the token of the user whom the call is for. */
  credentials?: Credentials;
  /** Gets the card's JSON as it was served, and throws to refuse it. */
  verifyCard?: (card: JsonObject) => void | Promise<void>;
  /** Aborts the loading of the card. Later calls take their own. */
  signal?: AbortSignal;
  /** Raises or lowers the client's limits. */
  limits?: RemoteLimits;
}

export function limitsOf(limits: RemoteLimits = {}): Required<RemoteLimits> {
  const { cardBytes = 2 ** 20, cardSkills = 1000, cardMs = 10_000, redirects = 5, responseBytes = 2 ** 25 } = limits;
  const { outputChars = FILE_LIMITS.outputChars } = limits;
  const { fileCacheBytes = memoryDefault({ usually: 32, onWorkers: 8 }) } = limits;
  return { cardBytes, cardSkills, cardMs, redirects, responseBytes, outputChars, fileCacheBytes };
}

/** A sentence for each key that is not a limit, and so has no effect. */
export function unknownLimits(limits?: RemoteLimits): string[] {
  const known = Object.keys(limitsOf());
  return Object.keys(limits ?? {})
    .filter((key) => !known.includes(key))
    .map((key) => `${quote(`limits.${key}`)} is not a limit, so it is ignored; the limits are ${known.join(", ")}`);
}

/** For the functions that have no `onProblem` to report to. */
export function warnOfUnknownLimits(limits?: RemoteLimits): void {
  for (const problem of unknownLimits(limits)) console.warn(`callcard: ${problem}`);
}
