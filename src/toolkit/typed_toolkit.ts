import type { JsonObject } from "../lib/json.ts";
import type { Tool, ToolContext, ToolMetadata, ToolResult } from "../tool/tool.ts";
import type { Toolkit } from "./toolkit.ts";

/** What may go with any message to an agent. */
interface AgentMessageArgs {
  task?: string;
  files?: { url?: string; raw?: string; filename?: string; mediaType?: string }[];
}

type NewTaskArgs = AgentMessageArgs & { replyTo?: undefined; waitFor?: undefined };

/** An answer fits its question's schema, which no card gives. */
type ReplyArgs = AgentMessageArgs & { replyTo: string; waitFor?: undefined; data?: unknown };

type WaitArgs = AgentMessageArgs & { waitFor: string; replyTo?: undefined; data?: unknown };

/** An entry of `Tools` has the `data` that an agent's skill takes, or else a tool's `args`. */
type ArgsOf<Entry> = Entry extends { args: infer Args } ? Args
  : Entry extends { data: infer Data }
    ? NewTaskArgs & ({ data: Data } | { task: string; data?: Data }) | ReplyArgs | WaitArgs
  : never;

/** A result whose `metadata.data` has the type of the tool's output. */
export interface TypedResult<Output> extends ToolResult {
  /** Facts for code. */
  metadata?: ToolMetadata & { data?: Output };
}

/** A toolkit whose calls are checked against `Tools`, the type that `callcard lock --types` writes. */
export interface TypedToolkit<Tools> extends Omit<Toolkit, "execute" | "register"> {
  /** Runs a tool. A name whose type is `string`, such as one that a model chose, takes any arguments. */
  execute<Name extends string>(
    name: Name extends keyof Tools ? Name : string extends Name ? Name : keyof Tools,
    args: Name extends keyof Tools ? ArgsOf<Tools[Name]> : JsonObject,
    ctx?: ToolContext,
  ): Promise<
    Name extends keyof Tools ? TypedResult<Tools[Name] extends { output: infer Output } ? Output : unknown> : ToolResult
  >;
  /** Adds tools of your own. */
  register(...tools: Tool[]): TypedToolkit<Tools>;
}
