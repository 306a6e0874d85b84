import { isJSONRPCRequest, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { sleep } from "../lib/deadline.ts";
import { quoteLongNumbers } from "../lib/json.ts";
import { settlesWithin } from "../lib/notifier.ts";
import { divertConsole, standardInput } from "../platform/mcp_stdio.ts";
import { areSameTools } from "../toolkit/tool_methods.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { exactLines } from "./exact_lines.ts";
import {
  bridge,
  type BridgeOptions,
  bridgeOptions,
  instructionsOf,
  listedTools,
  type McpServerOptions,
} from "./serving/bridge.ts";
import type { BridgeClient } from "./serving/call.ts";
import { RunningCalls } from "./serving/conversations.ts";
import { ANSWER_MS, OpenForm, showsForms } from "./serving/form.ts";

/** The official client ends the whole connection at a message of 10 MiB. */
const MAX_RESULT_BYTES = 10_000_000;
/** The SDK's own limit. */
const MAX_REQUEST_BYTES = 10 * 2 ** 20;
/** How long the greeting waits for a toolkit that is loading. Clients give up on a server that is slow to start. */
const INSTRUCTIONS_WAIT_MS = 3000;
const WATCH_MS = 1000;

/** How to offer a toolkit on standard input and output. */
export interface McpStdioOptions extends McpServerOptions {
  /** Aborting it stops serving, as if the client had gone. */
  signal?: AbortSignal;
}

/**
 * Offers every tool of a toolkit as an MCP server on standard input and output, on Deno or Node. Resolves when the
 * client has gone and the remote tasks of its running calls are canceled; the toolkit stays open. Until then the console
 * writes to standard error, so that a stray `console.log` cannot damage the protocol.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { serveMcpStdio } from "@callcard/a2a/mcp";
 *
 * await using toolkit = await createToolkit({
 *   skills: [{ name: "haiku", description: "Writes haiku", content: "Five, seven, five." }],
 * });
 * await serveMcpStdio(toolkit, { name: "poet", signal: AbortSignal.timeout(100) });
 * ```
 */
export async function serveMcpStdio(toolkit: Toolkit, options: McpStdioOptions = {}): Promise<void> {
  await serveOnStdio(bridgeOptions(options, () => toolkit), {
    signal: options.signal,
    onError: (error) => console.error(`MCP: ${error.message}`),
  });
}

interface StdioHooks {
  signal?: AbortSignal;
  onError(error: Error): void;
  /** Called when serving has ended, before the running calls are waited for. */
  onEnd?(): void;
}

function stdioClient(calls: RunningCalls): BridgeClient {
  return {
    maxResultBytes: MAX_RESULT_BYTES,
    context: { conversation: {} },
    showsForms: (server) => showsForms(server.getClientCapabilities()),
    showForm(params, { mcpReq }) {
      const form = new OpenForm();
      mcpReq.send({ method: "elicitation/create", params }, { signal: mcpReq.signal, timeout: ANSWER_MS })
        .then((reply) => form.close(reply), () => form.close());
      return form;
    },
    track(start, { mcpReq }, server) {
      const work = start();
      calls.add(mcpReq.id, work, () => void server.close());
      return work;
    },
  };
}

/** Instructions can be sent only in the greeting, so those of a toolkit that is slow to load are left out. */
async function instructionsIfLoaded(options: BridgeOptions): Promise<string | undefined> {
  const loading = Promise.resolve(options.toolkit());
  if (!await settlesWithin(loading, INSTRUCTIONS_WAIT_MS)) return undefined;
  return await loading.then(instructionsOf, () => undefined);
}

/**
 * Fires `change` whenever the list of tools has, until the signal aborts. Looking also makes the toolkit retry its failed
 * entries, which a client that was given no tools sends no request to prompt.
 */
async function watchTools(options: BridgeOptions, changes: EventTarget, signal: AbortSignal): Promise<void> {
  const toolkit = await options.toolkit();
  for (let before = toolkit.tools(), listed = JSON.stringify(listedTools(toolkit));;) {
    await sleep(WATCH_MS, signal);
    const tools = toolkit.tools();
    if (areSameTools(before, tools)) continue;
    const now = JSON.stringify(listedTools(toolkit));
    if (now !== listed) changes.dispatchEvent(new Event("change"));
    [before, listed] = [tools, now];
  }
}

/** Serves until the client goes or the signal aborts, and resolves once the running calls have been canceled. */
export async function serveOnStdio(options: BridgeOptions, { signal, onError, onEnd }: StdioHooks): Promise<void> {
  if (signal?.aborted) return;
  const calls = new RunningCalls();
  const client = stdioClient(calls);
  const restoreConsole = divertConsole();
  const tooLarge = (): Error => new Error(`A message is larger than ${MAX_REQUEST_BYTES} bytes`);
  const onGarbled = (json: unknown): void => {
    const error = { code: ProtocolErrorCode.ParseError, message: "The message is not UTF-8" };
    if (isJSONRPCRequest(json)) transport.send({ jsonrpc: "2.0", id: json.id, error }).catch(onError);
    else onError(new Error(error.message));
  };
  const input = standardInput(
    exactLines({ exact: quoteLongNumbers, onGarbled, maxBytes: MAX_REQUEST_BYTES, tooLarge }),
  );
  const transport = new StdioServerTransport(input);
  const [changes, ended] = [new EventTarget(), new AbortController()];
  watchTools(options, changes, ended.signal).catch(() => {});
  const serving = serveStdio(async () => bridge({ ...options, changes }, client, await instructionsIfLoaded(options)), {
    transport,
    onerror: onError,
  });
  const stop = (): void => void serving.close();
  signal?.addEventListener("abort", stop);
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
  ended.abort();
  input.destroy();
  signal?.removeEventListener("abort", stop);
  onEnd?.();
  await calls.stop();
  restoreConsole();
}
