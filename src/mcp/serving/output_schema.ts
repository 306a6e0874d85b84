// Once a tool lists an output schema, MCP clients reject any result of it that is not an error and does not match. An
// agent's tool also gives questions and "still running", so its listed schema allows `{ text }` beside its own.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../lib/json.ts";
import { checkerOf } from "../../tool/arguments.ts";
import { lenientSchema } from "../../tool/lenient_schema.ts";
import type { Tool, ToolResult } from "../../tool/tool.ts";
import { callResultOf } from "./content.ts";

const TEXT_SCHEMA = {
  description: "Anything but the finished answer, such as a question, or word that the task is still running",
  type: "object",
  properties: { text: { type: "string" } },
  required: ["text"],
  additionalProperties: false,
};

/** The `outputSchema` that the bridge lists for a tool. */
export function listedOutputSchema({ source, outputSchema }: Tool): JsonObject | undefined {
  if (!outputSchema || source !== "a2a") return outputSchema;
  // A client compiles and runs the schema that it is given.
  const own = lenientSchema(outputSchema);
  return { ...own.type === "object" && { type: "object" }, anyOf: [own, TEXT_SCHEMA] };
}

/** A tool's result as an MCP client gets it, with the structured content that its listed schema calls for. */
export async function conformingResult({ source, outputSchema }: Tool, result: ToolResult): Promise<CallToolResult> {
  const plain = callResultOf(result);
  if (!outputSchema) return plain;
  // The first official client checks an error's structured content too.
  const { structuredContent: _, ...unstructured } = plain;
  if (result.isError) return unstructured;
  const { data, next } = result.metadata ?? {};
  if (source === "a2a") {
    // An agent may answer with other data than its skill's typed output.
    const isAnswer = !next && data !== undefined && "value" in await checkerOf(lenientSchema(outputSchema))(data);
    return { ...unstructured, structuredContent: isAnswer ? data : { text: result.output } };
  }
  if (data !== undefined) return { ...unstructured, structuredContent: data };
  const text = "The tool ran, but gave none of the structured content that its output schema promises";
  return { content: [...plain.content, { type: "text", text }], isError: true };
}
