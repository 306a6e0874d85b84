import type { Agent } from "../config/agent.ts";
import type { AgentCard } from "../protocol/card.ts";
import type { Caller } from "../tool/tool.ts";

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
