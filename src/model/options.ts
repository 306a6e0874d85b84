import type { Env } from "../config/env.ts";
import { ConfigError } from "../lib/errors.ts";
import type { Fetch } from "../http/fetch.ts";
import { type JsonObject, textOf } from "../lib/json.ts";
import { runtimeEnv } from "../platform/env.ts";
import { type AiSdkModel, aiSdkModel } from "./ai_sdk_model.ts";
import { anthropic } from "./api/anthropic.ts";
import { apiModel } from "./api/api_model.ts";
import { chatCompletions } from "./api/openai.ts";
import { responses } from "./api/responses.ts";
import type { ApiStyle } from "./api/style.ts";
import type { Model } from "./model.ts";

/** How to call a model of either kind. */
interface RunningOptions {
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
  /** More fields for the request's body, or an AI SDK model's settings, such as `temperature`. The client's own win. */
  params?: JsonObject;
}

/** A model behind an API. `baseUrl`, `apiKey` and `headers` may hold `${NAME}` references. */
interface ApiOptions {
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
  /** The maximum bytes in one response, streamed or not. Default: 64 MiB. */
  maxResponseBytes?: number;
  /** More request headers. They override the style's own. */
  headers?: Record<string, string>;
  /** Supplies the values of `${NAME}` references at each request. Default: the runtime's environment. */
  env?: Env;
  /** Makes the HTTP requests. Default: the runtime's `fetch`. */
  fetch?: Fetch;
}

/** A model of the AI SDK, whose provider has the address and the key. */
interface AiSdkOptions extends Partial<Record<Exclude<keyof ApiOptions, "model">, undefined>> {
  /** Such as `google("gemini-x")`. */
  model: AiSdkModel;
}

/** Which model to call, and how. */
export type ClientOptions = RunningOptions & (ApiOptions | AiSdkOptions);

/** The options, checked and with their defaults. */
export interface ClientSettings extends Required<Omit<RunningOptions, "maxTokens">> {
  model: Model;
  /** Whether the model is expected to reason in its text before it answers. Each reply corrects this. */
  startsThinking: boolean;
}

const API_KEYS = ["baseUrl", "style", "apiKey", "maxResponseBytes", "headers", "env", "fetch"] as const;

function isAiSdk(options: ClientOptions): options is RunningOptions & AiSdkOptions {
  return !!options.model && typeof options.model !== "string";
}

function styleOf({ style, baseUrl, model, maxTokens }: RunningOptions & ApiOptions): ApiStyle | undefined {
  if (style === "anthropic") return anthropic;
  if (style === "responses") return responses();
  if (style !== "openai") return undefined;
  // These save the request that OpenAI would refuse for the older name of the limit, and DeepSeek for its reasoning.
  const isOpenAI = /^https:\/\/(api\.openai\.com|[\w-]+\.openai\.azure\.com)\b/.test(baseUrl);
  return chatCompletions(isOpenAI && maxTokens ? ["max_tokens"] : [], /deepseek/i.test(model));
}

function invalid(problem: string): ConfigError {
  return new ConfigError("MODEL_OPTIONS_INVALID", `Cannot create a model client: ${problem}`);
}

function wholeNumber(name: string, value: number | undefined, minimum: number): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= minimum)) return value;
  throw invalid(`"${name}" must be a whole number, ${minimum} or more`);
}

function modelOf(options: ClientOptions, given: { params: JsonObject; timeout: number; maxTokens?: number }): Model {
  if (!isAiSdk(options)) {
    const { baseUrl, model, apiKey = "", headers = {}, env = runtimeEnv, fetch } = options;
    const style = styleOf(options);
    if (!style) {
      throw invalid(`"style" must be "openai", "responses" or "anthropic"; most other providers speak "openai"`);
    }
    if (!textOf(baseUrl)) throw invalid(`"baseUrl" is missing; give one such as "https://api.openai.com/v1"`);
    if (!textOf(model)) throw invalid(`"model" is missing; give the model's name`);
    const maxResponseBytes = wholeNumber("maxResponseBytes", options.maxResponseBytes, 1) ?? 64 * 2 ** 20;
    return apiModel({ ...given, style, baseUrl, model, apiKey, headers, env, fetch, maxResponseBytes });
  }
  const { specificationVersion, doStream } = options.model;
  if (!doStream || specificationVersion === "v1") {
    throw invalid(`"model" must be a name, or a language model of AI SDK 5 or later, such as google("gemini-x")`);
  }
  const stray = API_KEYS.find((key) => options[key] !== undefined);
  if (stray) throw invalid(`"${stray}" has no effect on an AI SDK model; set it where you create the provider`);
  return aiSdkModel(options.model, given);
}

export function settingsOf(options: ClientOptions): ClientSettings {
  const params = options.params ?? {};
  const timeout = wholeNumber("timeout", options.timeout, 1) ?? 300_000;
  const model = modelOf(options, { params, timeout, maxTokens: wholeNumber("maxTokens", options.maxTokens, 1) });
  return {
    model,
    params,
    timeout,
    systemPrompt: options.systemPrompt ?? "",
    maxTurns: wholeNumber("maxTurns", options.maxTurns, 1) ?? 10,
    retries: wholeNumber("retries", options.retries, 0) ?? 2,
    // Their templates open the tag. If this is wrong, the first reply's text comes at its end and not bit by bit.
    startsThinking: /\br1\b|qwq|think/i.test(model.name),
  };
}
