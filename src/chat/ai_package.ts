// What a chat needs of the AI SDK. The application passes the package in, so that Callcard does not depend on it.
import type { JsonObject } from "../lib/json.ts";
import type { AiSdkTool } from "../tool/ai_sdk.ts";
import type { Caller } from "../tool/tool.ts";

/** The `ai` package, version 7, as `import * as ai from "ai"` gives it. */
export interface AiPackage<ModelMessage> {
  /** Turns the page's messages into a model's. */
  convertToModelMessages(messages: never, options: never): Promise<ModelMessage[]>;
  /** Builds a message from its chunks. */
  readUIMessageStream(options: never): AsyncIterable<unknown>;
  /** Turns a model's stream into chunks. */
  toUIMessageStream(options: never): AsyncIterable<unknown> | ReadableStream<unknown>;
}

/** One of the toolkit's tools, as a chat gives it to `streamText`. */
export interface ChatTool extends Omit<AiSdkTool, "execute"> {
  /** Runs it, and reports to the page. */
  execute(args: JsonObject, options: { toolCallId: string }): Promise<ChatToolOutput>;
  /** What the model is shown. */
  toModelOutput(options: { output: ChatToolOutput }): { type: "text" | "error-text"; value: string };
}

/** The options of `streamText` that a chat sets. */
export interface ModelCall<ModelMessage> {
  /** The history, from the server's copy. */
  messages: ModelMessage[];
  /** The toolkit's tools. */
  tools: Record<string, ChatTool>;
  /** Stops at a question for a person, or after 20 steps. */
  stopWhen: (run: { steps: unknown[] }) => boolean;
  /** Aborted by Stop, and not by a page that goes away. */
  abortSignal: AbortSignal;
  /** Passes a model's failure to the chat's `onError`. */
  onError: (event: { error: unknown }) => void;
}

/** Runs the model: `(call) => ai.streamText({ ...call, model })`. */
export type RunModel<ModelMessage> = (
  call: ModelCall<ModelMessage>,
  caller: Caller,
) => { stream: unknown } | Promise<{ stream: unknown }>;

/** A file as a page gets it: a link, in the form of the AI SDK's file parts. */
export interface ChatFile {
  /** Always `"file"`. */
  type: "file";
  /** Where to download it. */
  url: string;
  /** Its name. */
  filename?: string;
  /** Its type, as its sender gave it. */
  mediaType: string;
}

/** The `output` of a tool's part in the page, while the tool runs and afterwards. */
export interface ChatToolOutput {
  /** The answer or the failure, for a person. While the tool runs, its last 2,000 characters. */
  text: string;
  /** What the agent last said that it is doing. */
  status?: string;
  /** Whether the call failed or was stopped. */
  isError?: boolean;
  /** The result's `metadata.data`. */
  data?: unknown;
  /** The result's files, and any text or data that is longer than `limits.outputChars`. */
  files?: ChatFile[];
  /** What the model is told. */
  forModel?: string;
}

/** A piece of the AI SDK's UI message stream. */
export interface Chunk extends JsonObject {
  type: string;
}

export interface PagePart extends Chunk {
  approval?: { id: string; approved?: boolean; reason?: string };
}

/** The AI SDK's `UIMessage`. */
export interface PageMessage {
  id: string;
  role: string;
  parts: PagePart[];
}

export async function messageOfChunks(ai: AiPackage<unknown>, id: string, chunks: Chunk[]): Promise<PageMessage> {
  let message: PageMessage = { id, role: "assistant", parts: [] };
  const stream = new ReadableStream({
    start(controller) {
      // A copy, since the SDK changes some of the chunks that it reads.
      for (const chunk of structuredClone(chunks)) controller.enqueue(chunk);
      controller.close();
    },
  });
  for await (const next of ai.readUIMessageStream({ message, stream } as never)) message = next as PageMessage;
  return message;
}
