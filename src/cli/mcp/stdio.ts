import { messageOf } from "../../lib/errors.ts";
import { serveOnStdio } from "../../mcp/serve_mcp_stdio.ts";
import { peerRetrier } from "../../server/skills/peers.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { sleep } from "../../lib/wait.ts";
import { inputIsTerminal, stderr } from "../terminal.ts";

/** Retries the failed entries on a timer, since a client that was given no tools sends no request to prompt it. */
async function retryFailed(
  toolkit: Toolkit,
  changes: EventTarget,
  onError: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  const retry = peerRetrier(toolkit, onError);
  while (!signal.aborted && toolkit.status().some(({ state }) => state === "failed")) {
    const before = toolkit.tools().length;
    await sleep(1000, signal).then(retry, () => {});
    if (toolkit.tools().length > before) changes.dispatchEvent(new Event("change"));
  }
}

/**
 * Speaks MCP at once, while `open` is still loading: a client gives up on a server that is slow to initialize, and one
 * slow agent must not cause that. Only the requests that need the tools wait for them.
 */
export async function offerOverStdio(
  open: (signal: AbortSignal) => Promise<Toolkit>,
  stop: AbortSignal,
  waitMs?: number,
): Promise<void> {
  if (inputIsTerminal()) {
    stderr.line("Waiting for an MCP client on standard input. --help shows how to add one; Ctrl-C stops", "dim");
  }
  const onError = (error: unknown): void => stderr.error(messageOf(error));
  const ended = new AbortController();
  const signal = AbortSignal.any([stop, ended.signal]);
  const loading = open(signal);
  const changes = new EventTarget();
  const serving = serveOnStdio({ toolkit: () => loading, changes, waitMs }, {
    signal,
    onError,
    onEnd: () => ended.abort(),
  });
  try {
    const toolkit = await loading;
    retryFailed(toolkit, changes, onError, signal);
    await serving;
  } catch (error) {
    if (error !== signal.reason) throw error;
  } finally {
    ended.abort();
    await serving;
  }
}
