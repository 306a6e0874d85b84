// The model: the one that MODEL_URL, MODEL and MODEL_KEY name, or else a script that knows a few words.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type LanguageModel, simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type Prompt = Parameters<MockLanguageModelV4["doStream"]>[0]["prompt"];
type Move = string | { tool: string; args: object };

const HELP = "I am only a script. Attach a CSV file of expenses, or ask me to pay the bills, order a card or run an " +
  "audit. For a real model, start the server with MODEL_URL, MODEL and MODEL_KEY.";
const TOOLS = { pay: "Bank_pay", card: "Bank_card", audit: "Ledger_audit" };

/** A model learns a file's name from its line, and passes it on by that name. */
function filesIn(text: string): { filename: string }[] {
  return [...text.matchAll(/^\[File: (".*?"),/gm)].map(([, name]) => ({ filename: JSON.parse(name) }));
}

function nextMove(prompt: Prompt): Move {
  const last = prompt.at(-1)!;
  const [part] = typeof last.content === "string" ? [] : last.content;
  if (part?.type === "tool-result") {
    if (part.output.type !== "text") return "That did not work. The reason is above.";
    const files = filesIn(part.output.value);
    if (part.toolName === "Ledger_total") return { tool: "Studio_chart", args: { task: "Draw these", files } };
    return files.length ? "Your totals and their chart are ready to save." : "That is done. Anything else?";
  }
  const task = part?.type === "text" ? part.text : "";
  const files = filesIn(task);
  if (files.length) return { tool: "Ledger_total", args: { task: "Add these up", files } };
  const tool = Object.entries(TOOLS).find(([word]) => task.toLowerCase().includes(word))?.[1];
  return tool ? { tool, args: { task } } : HELP;
}

function scripted(): LanguageModel {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  return new MockLanguageModelV4({
    doStream({ prompt }) {
      const move = nextMove(prompt);
      const id = crypto.randomUUID();
      const parts = typeof move === "string"
        ? [
          { type: "text-start", id } as const,
          ...move.split(/(?= )/).map((delta) => ({ type: "text-delta", id, delta } as const)),
          { type: "text-end", id } as const,
        ]
        : [{ type: "tool-call", toolCallId: id, toolName: move.tool, input: JSON.stringify(move.args) } as const];
      const finishReason = { unified: typeof move === "string" ? "stop" : "tool-calls", raw: undefined } as const;
      const chunks = [...parts, { type: "finish", finishReason, usage } as const];
      return Promise.resolve({ stream: simulateReadableStream({ chunks, chunkDelayInMs: 20 }) });
    },
  });
}

function chosen(): LanguageModel {
  const [baseURL, name, apiKey] = ["MODEL_URL", "MODEL", "MODEL_KEY"].map((name) => Deno.env.get(name));
  if (baseURL && name) return createOpenAICompatible({ name: "model", baseURL, apiKey })(name);
  if (!baseURL && !name) return scripted();
  console.error("Set both MODEL_URL, such as https://api.openai.com/v1, and MODEL, or neither for the scripted model");
  Deno.exit(1);
}

export const model: LanguageModel = chosen();
