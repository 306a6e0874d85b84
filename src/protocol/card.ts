import type { JsonObject } from "../lib/json.ts";

/** One thing that an agent says it can do. */
export interface AgentSkill {
  /** The skill's id, or its name where the card gives no id. */
  id: string;
  /** A name for people. */
  name: string;
  /** What it does. Empty where the card does not say. */
  description: string;
  /** Requests that it can handle. */
  examples: string[];
  /** Keywords for it, if the card gives any. */
  tags?: string[];
  /** The media types that it takes: its own, or else the card's defaults. */
  inputModes: string[];
}

/** One address at which an agent can be called. */
export interface AgentInterface {
  /** As the card wrote it, so it may be relative, empty or no URL at all. */
  url: string;
  /** `JSONRPC` or `HTTP+JSON`, however the card spelt them, or the card's word for a binding that we cannot speak. */
  binding: string;
  /** The protocol version that this entry declares. Empty where it has none of its own, as on a card older than 1.0. */
  version: string;
  /** Repeated in every request to it. */
  tenant?: string;
}

/** What an agent can do besides answering a message. */
export interface AgentCapabilities {
  /** Whether it streams a task's progress. */
  streaming: boolean;
  /** Whether it posts a task's progress to webhooks. */
  pushNotifications: boolean;
  /** Whether it has a fuller card for callers with credentials. */
  extendedAgentCard: boolean;
  /** The protocol extensions that it knows, and whether a caller must ask for each. */
  extensions: { uri: string; required: boolean }[];
}

/** What an agent says about itself, in one shape for every dialect. All of its text is the agent's own. */
export interface AgentCard {
  /** The agent's name. */
  name: string;
  /** What it is for. Empty where the card does not say. */
  description: string;
  /** The version of the agent, not of the protocol. Empty where the card does not say. */
  version: string;
  /** What it can do. */
  skills: AgentSkill[];
  /** Where it can be called, best first. Never empty. */
  interfaces: AgentInterface[];
  /** Its optional features. */
  capabilities: AgentCapabilities;
  /** The kinds of credentials that it asks for, in words, such as `an API key in header "X-Key"`. */
  security: string[];
  /** The card as it was served. */
  json: JsonObject;
}
