import type { Env } from "../config/env.ts";
import { ConfigError } from "../lib/errors.ts";
import type { Fetch } from "../http/fetch.ts";
import { type JsonObject, textOf } from "../lib/json.ts";
import { runtimeEnv } from "../platform/env.ts";
import { anthropic } from "./anthropic.ts";
import { chatCompletions } from "./openai.ts";
import { responses } from "./responses.ts";
import type { ApiStyle } from "./style.ts";

/** Which model to call, and how. `baseUrl`, `apiKey` and `headers` may hold `${NAME}` references. */
export interface ClientOptions {
  /** Where the API is, such as `https://api.openai.com/v1`. A bare origin gets `/v1`; a whole endpoint is kept. */
  baseUrl: string;
  /**
   * The API that it speaks: OpenAI's Chat Completions, OpenAI's Responses or Anthropic's Messages. `"openai"` moves to
   * Responses if the endpoint says that the model needs it.
   */
  style: "openai" | "responses" | "anthropic";
  /** The model's name at that API. */
  model: string;
  /** The key. Leave it out for a server that needs none. */
  apiKey?: string;
  /** Instructions for every run. Default: none. */
  systemPrompt?: string;
  /** The maximum number of model replies in one run. Default: 10. */
  maxTurns?: number;
  /** How many times to retry a request after a temporary failure, such as a rate limit. Default: 2. */
  retries?: number;
  /** The maximum tokens in one reply. Default: for Anthropic 8192 plus any thinking budget, else the server's choice. */
  maxTokens?: number;
  /** Milliseconds to wait for the endpoint's next bytes, and the longest `Retry-After` to obey. Default: 300,000. */
  timeout?: number;
  /** The maximum bytes in one response, streamed or not. Default: 64 MiB. */
  maxResponseBytes?: number;
  /** More request headers. They override the style's own. */
  headers?: Record<string, string>;
  /** More fields for the request's body, such as `temperature` or `thinking`. They cannot override the client's. */
  params?: JsonObject;
  /** Supplies the values of `${NAME}` references at each request. Default: the runtime's environment. */
  env?: Env;
  /** Makes the HTTP requests. Default: the runtime's `fetch`. */
  fetch?: Fetch;
}

/** The options, checked and with their defaults. */
export type ClientSettings = Omit<Required<ClientOptions>, "style" | "maxTokens" | "fetch"> & {
  /** Replaced when a refusal shows that the endpoint needs another. */
  style: ApiStyle;
  maxTokens?: number;
  fetch?: Fetch;
};

function styleOf({ style, baseUrl, maxTokens }: ClientOptions): ApiStyle | undefined {
  if (style === "anthropic") return anthropic;
  if (style === "responses") return responses();
  if (style !== "openai") return undefined;
  // Saves the request in which OpenAI would refuse the older name of the limit.
  const isOpenAI = /^https:\/\/(api\.openai\.com|[\w-]+\.openai\.azure\.com)\b/.test(baseUrl);
  return chatCompletions(isOpenAI && maxTokens ? ["max_tokens"] : []);
}

function invalid(problem: string): ConfigError {
  return new ConfigError("MODEL_OPTIONS_INVALID", `Cannot create a model client: ${problem}`);
}

function wholeNumber(name: string, value: number | undefined, minimum: number): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= minimum)) return value;
  throw invalid(`"${name}" must be a whole number, ${minimum} or more`);
}

export function settingsOf(options: ClientOptions): ClientSettings {
  const style = styleOf(options);
  if (!style) {
    throw invalid(`"style" must be "openai", "responses" or "anthropic"; most other providers speak "openai"`);
  }
  if (!textOf(options.baseUrl)) throw invalid(`"baseUrl" is missing; give one such as "https://api.openai.com/v1"`);
  if (!textOf(options.model)) throw invalid(`"model" is missing; give the model's name`);
  return {
    style,
    baseUrl: options.baseUrl,
    model: options.model,
    apiKey: options.apiKey ?? "",
    systemPrompt: options.systemPrompt ?? "",
    maxTurns: wholeNumber("maxTurns", options.maxTurns, 1) ?? 10,
    retries: wholeNumber("retries", options.retries, 0) ?? 2,
    maxTokens: wholeNumber("maxTokens", options.maxTokens, 1),
    timeout: wholeNumber("timeout", options.timeout, 1) ?? 300_000,
    maxResponseBytes: wholeNumber("maxResponseBytes", options.maxResponseBytes, 1) ?? 64 * 2 ** 20,
    headers: options.headers ?? {},
    params: options.params ?? {},
    env: options.env ?? runtimeEnv,
    fetch: options.fetch,
  };
}
