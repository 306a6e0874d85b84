import { listen } from "../../adapters/listener.ts";
import { messageOf } from "../../lib/errors.ts";
import { isLoopback } from "../../http/host.ts";
import { createMcpHandler } from "../../mcp/create_mcp_handler.ts";
import { peerRetrier } from "../../server/skills/peers.ts";
import type { McpConnector } from "../../toolkit/mcp_connector.ts";
import { type ConfigChoice, openToolkit } from "../config.ts";
import { connector, NO_TOOLS } from "../connector.ts";
import { explainListening, type Exposure, leadsTo } from "../exposure.ts";
import { untilAborted } from "../interrupt.ts";
import { oneLine, printableJson } from "../printable.ts";
import { startServer } from "../start_server.ts";
import { counted, stderr } from "../terminal.ts";

export async function offerOverHttp(
  config: ConfigChoice,
  exposure: Exposure,
  signal: AbortSignal,
  waitMs?: number,
): Promise<void> {
  const { address, auth, headers } = exposure;
  const connect = connector(config.file);
  const mcp: McpConnector = (name, server, options) =>
    "url" in server && leadsTo(address, server.url) ? Promise.resolve(NO_TOOLS) : connect(name, server, options);
  stderr.status("Loading…");
  const toolkit = await openToolkit(config, { signal, mcp });
  const onError = (error: unknown): void => stderr.error(messageOf(error));
  const handler = createMcpHandler(toolkit, { auth, onError, waitMs });
  const retryPeers = peerRetrier(toolkit, onError);
  const answer = (request: Request, context: object): Promise<Response> => {
    retryPeers();
    return handler(request, context);
  };
  const listener = await listen(startServer, answer, address)
    .catch((error) => explainListening(error, address, "--http"));

  const url = `${listener.url}/mcp`;
  const entry = oneLine(printableJson({ type: "http", url, headers }));
  stderr.write(`Offering ${counted(toolkit.tools().length, "tool")} over MCP at `, [url, "cyan"], "\n");
  stderr.line(`To use them, add this to your MCP client's servers:\n  "callcard": ${entry}`);
  if (!auth && !isLoopback(address.hostname)) {
    stderr.warning("Anyone who can reach this address can use every tool, with the credentials in your config");
  }

  await untilAborted(signal);
  await handler.close();
  await listener.close();
}
