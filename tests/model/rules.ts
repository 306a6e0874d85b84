// What providers refuse, as `rules` for `fakeModel`. Each rule is from the source named beside it, not a live model.
import { createHash } from "node:crypto";

const refusal = (message, status = 400) => Response.json({ error: { message } }, { status });

/** A value and everything inside it. */
function* within(value) {
  if (typeof value !== "object" || value === null) return;
  yield value;
  for (const member of Object.values(value)) yield* within(member);
}

/** Why OpenAI refuses a function's parameters (zed-industries/zed#32946, langchain-ai/langchainjs#9804). */
export function openaiSchemaFault(schema) {
  if (schema.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "const", "not"].some((key) => key in schema)) {
    return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not' at the top level";
  }
  const isBare = (inner) => [inner.type].flat().includes("array") && !inner.items;
  return [...within(schema)].some(isBare) ? "array schema missing items" : undefined;
}

/** Why Anthropic refuses a tool's input_schema (makenotion/notion-mcp-server#341). */
export function claudeSchemaFault(schema) {
  if (["oneOf", "anyOf", "allOf"].some((key) => key in schema)) {
    return "input_schema does not support oneOf, allOf, or anyOf at the top level";
  }
  const names = [...within(schema)].flatMap((inner) => Object.keys(inner.properties ?? {}));
  return names.every((name) => /^[a-zA-Z0-9_.-]{1,64}$/.test(name)) ? undefined : "Property keys should match pattern";
}

/** The signature of thinking that follows this system prompt, these tools and these messages. */
function signatureAfter({ model, system, tools }, messages) {
  return createHash("sha256").update(JSON.stringify([model, system, tools, messages])).digest("base64");
}

function thinkingFault(body) {
  for (const [index, { content }] of body.messages.entries()) {
    for (const [position, block] of content.entries()) {
      if (block.type !== "thinking") continue;
      const paused = position > 0 ? [{ role: "assistant", content: content.slice(0, position) }] : [];
      if (block.signature === signatureAfter(body, [...body.messages.slice(0, index), ...paused])) continue;
      return `messages.${index}.content.${position}: Invalid signature. The block is bound to a different conversation`;
    }
  }
}

/** `BetaThinkingBlockBinding` and `client.js` in @anthropic-ai/sdk, and pydantic/pydantic-ai#7984. */
export function claudeRules({ fromPage = false } = {}) {
  return {
    refuse({ body, headers }) {
      if (fromPage && headers.get("anthropic-dangerous-direct-browser-access") !== "true") {
        return refusal("CORS requests must set 'anthropic-dangerous-direct-browser-access' header", 401);
      }
      if (body.thinking?.budget_tokens >= body.max_tokens) return refusal("max_tokens must be above budget_tokens");
      const fault = body.tools?.map((tool) => claudeSchemaFault(tool.input_schema)).find(Boolean) ??
        thinkingFault(body);
      return fault && refusal(fault);
    },
    finish: (turn, { body }) => ({ ...turn, signature: signatureAfter(body, body.messages) }),
  };
}

function chatFault(body) {
  if (body.max_tokens) return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
  if (!body.tools || body.reasoning_effort === "none") return undefined;
  return `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. ` +
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
}

function responsesFault(body) {
  const unknown = ["reasoning_effort", "max_tokens", "response_format", "messages"].find((field) => field in body);
  if (unknown) return `Unsupported parameter: '${unknown}'`;
  const lost = body.input.find((item) => item.type === "reasoning" && !item.encrypted_content);
  if (lost) return `Item with id '${lost.id}' not found. Items are not persisted when store is set to false`;
  const idsOf = (type) => body.input.filter((item) => item.type === type).map((item) => item.call_id).join();
  return idsOf("function_call") === idsOf("function_call_output")
    ? undefined
    : "No tool output found for function call";
}

/** A model from GPT-5.6 on: `openai-model-catalog.ts` in @ai-sdk/openai, and BerriAI/litellm#34569. */
export function openaiRules() {
  return {
    refuse({ url, body }) {
      if (body.tools?.length > 128) return refusal("Invalid 'tools': array too long. Expected maximum length 128");
      const fault = body.tools?.map((tool) => openaiSchemaFault((tool.function ?? tool).parameters)).find(Boolean) ??
        (new URL(url).pathname.endsWith("/responses") ? responsesFault(body) : chatFault(body));
      return fault && refusal(fault);
    },
  };
}

/** `convert-to-deepseek-chat-messages.ts` in @ai-sdk/deepseek. */
export function deepseekRules() {
  const lacksReasoning = (message) => message.role === "assistant" && typeof message.reasoning_content !== "string";
  return {
    refuse: ({ body }) =>
      body.tools && body.messages.some(lacksReasoning)
        ? refusal("The reasoning_content must be passed back")
        : undefined,
  };
}

/** editor-code-assistant/eca#231. */
export function mistralRules() {
  return {
    refuse({ body }) {
      const field = ["max_completion_tokens", "stream_options"].find((field) => field in body);
      const detail = [{ type: "extra_forbidden", loc: ["body", field], msg: "Extra inputs are not permitted" }];
      return field && Response.json({ object: "error", message: { detail } }, { status: 422 });
    },
  };
}

/** Reads `max_tokens` alone, and ignores what it does not know: `openai/openai.go` in ollama/ollama. */
export function ollamaRules() {
  return {
    refuse: () => undefined,
    finish: (turn, { body }) => ({ ...turn, cutOff: turn.text.length > body.max_tokens }),
  };
}
