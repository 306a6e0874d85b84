// What a toolkit knows of an agent's tool beyond the `Tool` interface. None of it is part of the package's API.
import type { Tool } from "../../tool/tool.ts";
import type { AgentClient } from "../calls/agent_client.ts";

export interface Remote {
  /** Its agent's key in a conversation. */
  key: string;
  /** The tool's name before any toolkit changed it, which is how a conversation knows it. */
  name: string;
  skillId?: string;
  client(): AgentClient | Promise<AgentClient>;
}

/** A symbol, so that a copy of the tool has the member and its JSON does not. */
export const REMOTE = Symbol("remote");

export interface RemoteTool extends Tool {
  [REMOTE]?: Remote;
}
