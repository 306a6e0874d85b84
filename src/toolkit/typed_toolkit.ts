import type { JsonObject } from "../lib/json.ts";
import type { Tool, ToolContext, ToolMetadata, ToolResult } from "../tool/tool.ts";
import type { Toolkit } from "./toolkit.ts";

/** What may go with any message to an agent. */
interface AgentMessageArgs {
  task?: string;
  files?: readonly (File | { url?: string; raw?: string; filename?: string; mediaType?: string })[];
}

/** An answer fits its question's schema, which no card gives. */
type ContinuingArgs = AgentMessageArgs & { data?: unknown } & ({ replyTo: string } | { waitFor: string });

/** An entry of `Tools` has a tool's `args`, or else the `data` that an agent's skill takes. */
type ArgsOf<Entry> = Entry extends { args: infer Args } ? Args
  : Entry extends { data: infer Data } ? AgentMessageArgs & ({ data: Data } | { task: string; data?: Data })
  : never;

type AgentToolName<Tools> = {
  [Name in keyof Tools]: Tools[Name] extends { data: unknown } ? Name : never;
}[keyof Tools];

/** A result whose `metadata.data` has the type of the tool's output. */
export interface TypedResult<Entry> extends ToolResult {
  /** Facts for code. */
  metadata?: ToolMetadata & { data?: Entry extends { output: infer Output } ? Output : unknown };
}

/** A toolkit whose calls are checked against `Tools`, the type that `callcard lock --types` writes. */
export interface TypedToolkit<Tools> extends Omit<Toolkit, "execute" | "register"> {
  /** Answers an agent's question, or keeps waiting for its task. */
  execute<Name extends AgentToolName<Tools>>(
    name: Name,
    args: ContinuingArgs,
    ctx?: ToolContext,
  ): Promise<TypedResult<Tools[Name]>>;
  /** Runs a tool. A name whose type is `string`, such as one that a model chose, takes any arguments. */
  execute<Name extends string>(
    name: Name extends keyof Tools ? Name : string extends Name ? Name : keyof Tools,
    args: Name extends keyof Tools ? ArgsOf<Tools[Name]> : JsonObject,
    ctx?: ToolContext,
  ): Promise<Name extends keyof Tools ? TypedResult<Tools[Name]> : ToolResult>;
  /** Adds tools of your own. */
  register(...tools: Tool[]): TypedToolkit<Tools>;
}
