// All that this app needs of Callcard. For agents of your own, give the toolkit `mcpConfig: "mcp.json"` instead.
import { createToolkit } from "@callcard/a2a";
import { type ChatHandler, createChat } from "@callcard/a2a/chat";
import { sqliteStore } from "@callcard/a2a/sqlite";
import * as ai from "ai";
import { demoAgents } from "./agents.ts";
import { model } from "./model.ts";

const instructions = "You help with a small firm's books. Use the tools, and answer briefly in plain text.";

export async function startChat(database: string): Promise<ChatHandler> {
  const toolkit = await createToolkit(await demoAgents(database));
  return createChat(toolkit, {
    ai,
    store: sqliteStore(database, { namespace: "chat" }),
    respond: (call) => ai.streamText({ ...call, model, instructions }),
  });
}
