import type { JsonObject } from "../lib/json.ts";
import type { Tool } from "./tool.ts";

/**
 * What an agent or an MCP server says of one tool, without the arguments that Callcard adds to an agent's. A lock
 * stores these, so a field must keep its name and meaning.
 */
export interface ToolSpec extends Pick<Tool, "name" | "description" | "title" | "tags" | "annotations"> {
  /** The skill's id, or the tool's name on its server. A tool that stands for a whole agent has none. */
  id?: string;
  /** The skill's name, by which an entry's `skills` may also choose it. */
  skillName?: string;
  /** The schema of a typed skill's input, or of an MCP tool's arguments. */
  input?: JsonObject;
  output?: JsonObject;
}
