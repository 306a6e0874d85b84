// One scripted turn as each provider would send it. official_test.ts checks these against the providers' own parsers.

export interface Turn {
  /** A list is streamed as those pieces. */
  text?: string | string[];
  /** `args` as a string is sent as written, so it can be malformed. */
  calls?: { name: string; args?: unknown; id?: string }[];
  /** Anthropic's signed thinking block, or OpenAI-style `reasoning_content`. */
  thinking?: string;
  /** What seals `thinking`. */
  signature?: string;
  refusal?: string;
  cutOff?: boolean;
  /** Input and output tokens. Default 10 and 5. */
  usage?: [number, number];
  /** Keeps the ids of calls distinct between turns. */
  id?: number;
}

const piecesOf = (turn: Turn) => [turn.text ?? []].flat();
const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const callsOf = (turn: Turn) =>
  (turn.calls ?? []).map(({ name, args = {}, id }, index) => ({
    id: id ?? `call_${turn.id ?? 1}_${index}`,
    name,
    json: typeof args === "string" ? args : JSON.stringify(args),
    input: args,
  }));

export function openaiCompletion(turn: Turn) {
  const [input, output] = turn.usage ?? [10, 5];
  const calls = callsOf(turn).map(({ id, name, json }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const message = {
    role: "assistant",
    content: piecesOf(turn).join("") || null,
    refusal: turn.refusal ?? null,
    ...(turn.thinking && { reasoning_content: turn.thinking }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  const finish_reason = turn.cutOff ? "length" : calls.length ? "tool_calls" : "stop";
  return {
    id: "chatcmpl-1",
    object: "chat.completion",
    created: 1,
    model: "fake",
    choices: [{ index: 0, message, logprobs: null, finish_reason }],
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

export function openaiFrames(turn: Turn): string[] {
  const { choices: [{ finish_reason }], usage, ...head } = openaiCompletion(turn);
  const deltas = [
    { role: "assistant", content: turn.text ? "" : null },
    ...(turn.thinking ? halves(turn.thinking) : []).map((piece) => ({ reasoning_content: piece })),
    ...piecesOf(turn).map((content) => ({ content })),
    ...(turn.refusal ? halves(turn.refusal) : []).map((refusal) => ({ refusal })),
    ...callsOf(turn).flatMap(({ id, name, json }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
      ...halves(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }], usage: null })),
    { choices: [{ index: 0, delta: {}, finish_reason }], usage: null },
    { choices: [], usage },
  ].map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`);
}

/** Each block whole, as it starts in a stream, and the deltas between. */
function anthropicBlocks(turn: Turn) {
  const { signature = "c2lnbmVk" } = turn;
  const thinking = (turn.thinking ? [turn.thinking] : []).map((thinking) => ({
    whole: { type: "thinking", thinking, signature },
    start: { type: "thinking", thinking: "", signature: "" },
    deltas: [
      ...halves(thinking).map((piece) => ({ type: "thinking_delta", thinking: piece })),
      { type: "signature_delta", signature },
    ],
  }));
  const text = (turn.text ? [piecesOf(turn)] : []).map((pieces) => ({
    whole: { type: "text", text: pieces.join("") },
    start: { type: "text", text: "" },
    deltas: pieces.map((piece) => ({ type: "text_delta", text: piece })),
  }));
  const calls = callsOf(turn).map(({ id, name, json, input }) => ({
    whole: { type: "tool_use", id, name, input },
    start: { type: "tool_use", id, name, input: {} },
    deltas: ["", ...halves(json)].map((piece) => ({ type: "input_json_delta", partial_json: piece })),
  }));
  return [...thinking, ...text, ...calls];
}

export function anthropicMessage(turn: Turn) {
  const [input, output] = turn.usage ?? [10, 5];
  return {
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: "fake",
    content: anthropicBlocks(turn).map((block) => block.whole),
    stop_reason: turn.refusal ? "refusal" : turn.cutOff ? "max_tokens" : turn.calls?.length ? "tool_use" : "end_turn",
    stop_details: turn.refusal ? { type: "refusal", category: null, explanation: turn.refusal } : null,
    stop_sequence: null,
    usage: { input_tokens: input, output_tokens: output },
  };
}

export function anthropicFrames(turn: Turn): string[] {
  const { stop_reason, stop_details, usage, ...head } = anthropicMessage(turn);
  return [
    {
      type: "message_start",
      message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    { type: "ping" },
    ...anthropicBlocks(turn).flatMap(({ start, deltas }, index) => [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    {
      type: "message_delta",
      delta: { stop_reason, stop_details, stop_sequence: null },
      usage: { input_tokens: null, output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ].map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`);
}

/** Each item whole, as it starts in a stream, and the events between. */
function responsesItems(turn: Turn) {
  const id = turn.id ?? 1;
  const reasoning = (turn.thinking ? [turn.thinking] : []).map(() => ({
    whole: { type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: turn.signature ?? "c2lnbmVk" },
    start: { encrypted_content: null },
    events: [],
  }));
  const [part, empty, deltas] = turn.refusal
    ? [{ type: "refusal", refusal: turn.refusal }, { refusal: "" }, halves(turn.refusal)]
    : [{ type: "output_text", text: piecesOf(turn).join(""), annotations: [] }, { text: "" }, piecesOf(turn)];
  const message = (deltas.join("") ? [part] : []).map((part) => ({
    whole: { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content: [part] },
    start: { status: "in_progress", content: [] },
    events: [
      { type: "response.content_part.added", part: { ...part, ...empty } },
      ...deltas.map((delta) => ({
        type: `response.${part.type}.delta`,
        delta,
        ...(!turn.refusal && { logprobs: [] }),
      })),
      { type: "response.content_part.done", part },
    ].map((event) => ({ ...event, content_index: 0 })),
  }));
  const calls = callsOf(turn).map(({ id, name, json }) => ({
    whole: { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: json, status: "completed" },
    start: { status: "in_progress", arguments: "" },
    events: halves(json).map((delta) => ({ type: "response.function_call_arguments.delta", delta })),
  }));
  return [...reasoning, ...message, ...calls];
}

export function responsesResponse(turn: Turn) {
  const [input, output] = turn.usage ?? [10, 5];
  return {
    id: "resp_1",
    object: "response",
    created_at: 1,
    model: "fake",
    status: turn.cutOff ? "incomplete" : "completed",
    error: null,
    incomplete_details: turn.cutOff ? { reason: "max_output_tokens" } : null,
    output: responsesItems(turn).map((item) => item.whole),
    usage: { input_tokens: input, output_tokens: output, total_tokens: input + output },
  };
}

export function responsesEvents(turn: Turn) {
  const response = responsesResponse(turn);
  const created = { ...response, status: "in_progress", incomplete_details: null, output: [], usage: null };
  return [
    { type: "response.created", response: created },
    ...responsesItems(turn).flatMap(({ whole, start, events }, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...whole, ...start } },
      ...events.map((event) => ({ ...event, output_index, item_id: whole.id })),
      { type: "response.output_item.done", output_index, item: whole },
    ]),
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

export function responsesFrames(turn: Turn): string[] {
  return responsesEvents(turn).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
}

export const WHOLE = { openai: openaiCompletion, responses: responsesResponse, anthropic: anthropicMessage };
export const FRAMES = { openai: openaiFrames, responses: responsesFrames, anthropic: anthropicFrames };
