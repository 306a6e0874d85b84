// Only type-checked, by define_tool_test.ts.
import type Anthropic from "@anthropic-ai/sdk";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import type { ToolSet } from "ai";
import type OpenAI from "openai";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";
import { createToolkit, defineTool, parseConfig } from "@callcard/a2a";

const named = { name: "t", description: "d" };
const zod = z.object({ days: z.number().default(1) });
const valibot = toStandardJsonSchema(v.object({ days: v.optional(v.number(), 1) }));
const small = mini.object({ days: mini.number() });

defineTool({ ...named, inputSchema: zod, run: ({ days }) => days.toFixed() });
defineTool({ ...named, inputSchema: valibot, run: ({ days }) => days.toFixed() });
defineTool({ ...named, inputSchema: small, jsonSchema: mini.toJSONSchema(small), run: ({ days }) => days.toFixed() });
defineTool({ ...named, inputSchema: { type: "object" }, run: (args) => args.anything });
// @ts-expect-error: `days` is a number
defineTool({ ...named, inputSchema: zod, run: ({ days }) => days.toUpperCase() });
// @ts-expect-error: `days` is a number
defineTool({ ...named, inputSchema: valibot, run: ({ days }) => days.toUpperCase() });

interface Bindings {
  TOKEN: string;
  STORE: { get(key: string): unknown };
}
declare const env: Bindings;
await createToolkit({ env: (name) => name.toUpperCase() });
const toolkit = await createToolkit({ env, mcpConfig: parseConfig("{}") });

toolkit.toAiSdk() satisfies ToolSet;
toolkit.toOpenAI() satisfies OpenAI.ChatCompletionTool[];
toolkit.toAnthropic() satisfies Anthropic.Tool[];
toolkit.toOpenAIResponses() satisfies OpenAI.Responses.FunctionTool[];
toolkit.toAiSdk({}, { progress: true }) satisfies ToolSet;
