import {
  type CallToolResult,
  type Client,
  CLIENT_CAPABILITIES_META_KEY,
  isInputRequiredResult,
} from "@modelcontextprotocol/client";
import { sleep } from "../../lib/deadline.ts";
import { McpError, needsPages } from "./errors.ts";

const RESUME_MS = 250;

/** A server of the 2026-07-28 revision asks for a page in its result, and only of a client that says it can show one. */
export async function callTool(
  client: Client,
  params: Parameters<Client["callTool"]>[0],
  options: Parameters<Client["callTool"]>[1],
): Promise<CallToolResult> {
  if (client.getProtocolEra() !== "modern") return await client.callTool(params, options);
  const _meta = { ...params._meta, [CLIENT_CAPABILITIES_META_KEY]: { elicitation: { url: {} } } };
  const result = await client.callTool({ ...params, _meta }, { ...options, allowInputRequired: true });
  if (!isInputRequiredResult(result)) return result;
  const asked = Object.values(result.inputRequests ?? {}).map((request) => request.params);
  if (asked.length > 0) {
    throw needsPages(asked) ?? new McpError("MCP_ERROR", "it asks for a form or a model, which Callcard does not give");
  }
  // It has only saved its work, and asks to be called again with that.
  await sleep(RESUME_MS, options?.signal);
  return await callTool(client, { ...params, requestState: result.requestState } as typeof params, options);
}
