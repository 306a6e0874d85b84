// `mcp`: offers a config's tools as one MCP server.
import { listen } from "../adapters/listener.ts";
import { startNodeServer } from "../adapters/node/server.ts";
import { isLoopback } from "../http/host.ts";
import { messageOf } from "../lib/errors.ts";
import { createMcpHandler } from "../mcp/create_mcp_handler.ts";
import { serveOnStdio } from "../mcp/serve_mcp_stdio.ts";
import { bridgeOptions } from "../mcp/serving/bridge.ts";
import { createToolkit } from "../toolkit/create_toolkit.ts";
import type { McpConnector } from "../toolkit/mcp_connector.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { durationOf, onlyPositional } from "./arguments.ts";
import { chooseConfig, type ChosenConfig } from "./config.ts";
import { type Cli, interruption, untilAborted } from "./context.ts";
import { explainListening, type Exposure, exposureOf, leadsTo } from "./exposure.ts";
import { counted, oneLine } from "./terminal.ts";
import { connector, NO_TOOLS, openToolkit, startedFrom } from "./toolkit.ts";

async function offerOverHttp(
  cli: Cli,
  config: ChosenConfig,
  exposure: Exposure,
  signal: AbortSignal,
  waitMs?: number,
): Promise<void> {
  const { address, auth, headers } = exposure;
  const connect = connector(cli, config);
  const mcp: McpConnector = (name, server, options) =>
    "url" in server && leadsTo(address, server.url) ? Promise.resolve(NO_TOOLS) : connect(name, server, options);
  cli.stderr.status("Loading…");
  const toolkit = await openToolkit(cli, config, { signal, mcp });
  const onError = (error: unknown): void => cli.stderr.error(messageOf(error));
  const handler = createMcpHandler(toolkit, { auth, onError, waitMs });
  const listener = await listen(startNodeServer, handler, address)
    .catch((error) => explainListening(error, address, "--http"));

  const url = `${listener.url}/mcp`;
  const entry = oneLine(JSON.stringify({ type: "http", url, headers }, null, 1));
  cli.stderr.write(`Offering ${counted(toolkit.tools().length, "tool")} over MCP at `, [url, "cyan"], "\n");
  cli.stderr.line(`To use them, add this to your MCP client's servers:\n  "callcard": ${entry}`);
  if (!auth && !isLoopback(address.hostname)) {
    cli.stderr.warning("Anyone who can reach this address can use every tool, with the credentials in your config");
  }

  await untilAborted(signal);
  await handler.close();
  await listener.close();
}

/**
 * Speaks MCP at once, while `open` is still loading: a client gives up on a server that is slow to initialize, and one
 * slow agent must not cause that. Only the requests that need the tools wait for them.
 */
async function offerOverStdio(
  cli: Cli,
  open: (signal: AbortSignal) => Promise<Toolkit>,
  stop: AbortSignal,
  waitMs?: number,
): Promise<void> {
  if (cli.io.inputIsTerminal) {
    cli.stderr.line("Waiting for an MCP client on standard input. --help shows how to add one; Ctrl-C stops", "dim");
  }
  const onError = (error: unknown): void => cli.stderr.error(messageOf(error));
  const ended = new AbortController();
  const signal = AbortSignal.any([stop, ended.signal]);
  const loading = open(signal);
  const offered = bridgeOptions({ waitMs }, () => loading, (message) => cli.stderr.warning(message));
  const serving = serveOnStdio(offered, { signal, onError, onEnd: () => ended.abort() });
  try {
    await loading;
    await serving;
  } catch (error) {
    if (error !== signal.reason) throw error;
  } finally {
    ended.abort();
    await serving;
  }
}

export async function run(cli: Cli): Promise<number> {
  const address = cli.get("http");
  const exposure = address === undefined ? undefined : exposureOf(cli, address);
  const waitMs = durationOf(cli, "wait", { allowsZero: true });
  const config = await chooseConfig(cli, onlyPositional(cli));
  // The process that started this one from the file has all of its tools already, so it is offered none.
  const open = (signal: AbortSignal): Promise<Toolkit> =>
    startedFrom(cli, config.file) ? createToolkit() : openToolkit(cli, config, { signal });
  if (exposure) await offerOverHttp(cli, config, exposure, interruption(cli), waitMs);
  else await offerOverStdio(cli, open, interruption(cli), waitMs);
  return 0;
}
