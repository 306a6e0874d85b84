import type { Transport } from "@modelcontextprotocol/client";
import type { CallcardError } from "../../lib/errors.ts";

/** A transport that can say why it broke, where the official client says only that it did. */
export interface McpTransport extends Transport {
  readonly failure?: CallcardError;
  /** The end of a child's output, worded to be added to a message. */
  outputTail?(): string;
  /** Tells the server that the session is over. */
  endSession?(): Promise<void>;
}

/** One way to connect to a server: a transport and a protocol revision. */
export interface ConnectAttempt {
  createTransport(): McpTransport;
  /** `auto` asks for the 2026-07-28 revision first; `legacy` opens with the `initialize` of the revisions before it. */
  mode: "auto" | "legacy";
  /** Set when this tries the older SSE transport. */
  isFallback?: boolean;
  /** What to try after this attempt has failed, if another way might work. */
  next?(error: unknown): ConnectAttempt | undefined;
}
