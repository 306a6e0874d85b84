import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { FastResponse, NodeRequest, sendNodeResponse } from "srvx/node";
import { logError } from "../../server/context.ts";
import { AdapterContext } from "../../server/http/adapter_context.ts";
import type { Respond, RuntimeServer } from "../listener.ts";

/**
 * How long an idle connection stays open. It is longer than the 60 s of most load balancers: with Node's own 5 s, one
 * could send a message on a connection that is just closing, and answer its caller with 502.
 */
const KEEP_ALIVE_MS = 72_000;

export async function startNodeServer(respond: Respond, host: string, port: number): Promise<RuntimeServer> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, toNodeHandler(respond));
  server.listen(port, host);
  await once(server, "listening");
  return {
    port: (server.address() as AddressInfo).port,
    shutdown: () => new Promise((resolve) => server.close(() => resolve())),
    dropConnections: () => server.closeAllConnections(),
  };
}

/** What Express adds to Node's request, and what Fastify's request has in its place. */
interface FrameworkRequest {
  /** Fastify: Node's own request. */
  raw?: IncomingMessage;
  /** Express: the path at which the handler is mounted. */
  baseUrl?: string;
  /** What a body parser made of the body. */
  body?: unknown;
}

/** Fastify's stand-in for Node's response. */
interface FastifyReply {
  raw: ServerResponse;
  /** Tells Fastify that the response is sent by other means. */
  hijack(): void;
  getHeaders(): Record<string, string | number | string[] | undefined>;
}

/** Node's own response. From Fastify it is taken over, with the headers that plugins have set so far. */
function takeResponse(res: object): ServerResponse {
  if (!("hijack" in res)) return res as ServerResponse;
  const reply = res as FastifyReply;
  reply.hijack();
  for (const [name, value] of Object.entries(reply.getHeaders())) {
    if (value !== undefined) reply.raw.setHeader(name, value);
  }
  return reply.raw;
}

/** The request again, with the body that middleware has already read from the connection. */
function withParsedBody(request: Request, parsed: unknown): Request {
  let body: string | Uint8Array;
  try {
    body = typeof parsed === "string" || parsed instanceof Uint8Array ? parsed : JSON.stringify(parsed);
  } catch {
    // It nests too deeply to be written out. The handler refuses the request, since it cannot read its body.
    return request;
  }
  const { url, method, headers, signal } = request;
  return new Request(url, { method, headers, signal, body: body as BodyInit });
}

/**
 * Makes a handler from `createHandler` or `createMcpHandler` fit `node:http`, Express and Fastify. It takes a body that
 * middleware has already parsed, and the path at which Express mounts it. `auth` gets the framework's own request as
 * `req` in its second argument. It never rejects.
 *
 * @example
 * ```ts
 * import { createServer } from "node:http";
 * import { createHandler, createToolkit } from "@callcard/a2a";
 * import { toNodeHandler } from "@callcard/a2a/node";
 *
 * const toolkit = await createToolkit({
 *   skills: [{ name: "shout", description: "Repeats, louder", run: (task) => task.text.toUpperCase() }],
 * });
 * const server = createServer(toNodeHandler(createHandler(toolkit)));
 * server.listen(0, "127.0.0.1", () => server.close());
 * ```
 */
export function toNodeHandler(handler: Respond): (req: object, res: object) => Promise<void> {
  return async (req, res) => {
    const { raw, baseUrl, body } = req as FrameworkRequest;
    const incoming = raw ?? req as IncomingMessage;
    const outgoing = takeResponse(res);
    const isParsed = incoming.readableEnded && body !== undefined && !/^(GET|HEAD)$/.test(incoming.method ?? "");
    const context = new AdapterContext();
    context.trustsContentLength = !isParsed;
    context.discardsBodies = true;
    context.mountPath = baseUrl ?? "";
    context.req = req;
    context.Response = FastResponse;
    try {
      const request: Request = new NodeRequest({ req: incoming, res: outgoing });
      const response = await handler(isParsed ? withParsedBody(request, body) : request, context);
      // What is left of a refused body is thrown away, so that its sender reads the answer and the connection serves on.
      // Node does so itself only for a body that nobody began to read.
      if (!incoming.readableEnded) incoming.removeAllListeners("data").resume();
      await sendNodeResponse(outgoing, response);
    } catch (error) {
      logError(error);
      outgoing.destroy();
    }
  };
}
