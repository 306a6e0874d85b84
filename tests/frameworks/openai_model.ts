// Plays the script as OpenAI's chat completions API, which is how most frameworks reach a model.
import { type ModelReply, scriptedReply } from "./script.ts";

export const textOf = (content) => typeof content === "string" ? content : content.map((part) => part.text).join("");

function readInput(messages) {
  const last = messages.at(-1);
  return {
    userTexts: messages.filter(({ role }) => role === "user").map(({ content }) => textOf(content)),
    toolResult: last.role === "tool" ? parseIfJson(textOf(last.content)) : undefined,
  };
}

function parseIfJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function toolCallsOf({ toolCall }: ModelReply) {
  return toolCall && [toolCall].flat().map(({ name, args }, index) => {
    const call = { name, arguments: JSON.stringify(args) };
    return { index, id: `call_${crypto.randomUUID()}`, type: "function", function: call };
  });
}

const finishReason = (reply: ModelReply) => reply.toolCall ? "tool_calls" : "stop";

function streamed(reply: ModelReply) {
  const deltas = [
    { role: "assistant" },
    ...(reply.thought ? [{ reasoning_content: reply.thought }] : []),
    ...(reply.tokens ?? []).map((content) => ({ content })),
    ...(reply.toolCall ? [{ tool_calls: toolCallsOf(reply) }] : []),
  ];
  const ending = reply.error
    ? { error: { message: reply.error } }
    : { choices: [{ index: 0, delta: {}, finish_reason: finishReason(reply) }] };
  const chunks = [...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })), ending];
  const body = chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("") + "data: [DONE]\n\n";
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

function whole(reply: ModelReply) {
  const message = {
    role: "assistant",
    content: reply.tokens?.join(""),
    reasoning_content: reply.thought,
    tool_calls: toolCallsOf(reply),
  };
  return Response.json({ choices: [{ index: 0, message, finish_reason: finishReason(reply) }] });
}

export function startModel(replyTo = ({ messages }) => scriptedReply(readInput(messages))) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const body = await request.json();
    const reply = replyTo(body);
    if (body.stream && (reply.tokens || !reply.error)) return streamed(reply);
    // A status of 400, because both frameworks would retry a 500 after a pause.
    return reply.error ? Response.json({ error: { message: reply.error } }, { status: 400 }) : whole(reply);
  });
  return { url: `http://127.0.0.1:${server.addr.port}/v1`, stop: () => server.shutdown() };
}
