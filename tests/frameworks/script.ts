// What the model behind every framework's agent says. The user's latest message picks the reply.

export interface ModelInput {
  /** The user's messages in this conversation, oldest first. */
  userTexts: string[];
  /** Set when the model is called with the result of a tool. */
  toolResult?: unknown;
}

interface ToolCall {
  name: string;
  args: Record<string, unknown>;
}

export interface ModelReply {
  thought?: string;
  tokens?: string[];
  toolCall?: ToolCall | ToolCall[];
  /** The model fails with this message, after any tokens. */
  error?: string;
}

export function scriptedReply({ userTexts, toolResult }: ModelInput): ModelReply {
  const request = userTexts.at(-1);
  if (toolResult !== undefined) {
    if (request !== "tool") return { tokens: ["The tool said ", JSON.stringify(toolResult)] };
    const { sky } = toolResult as { sky: string };
    return { thought: "Now I can answer.", tokens: ["It is ", `${sky} `, "in Oslo."] };
  }
  switch (request) {
    case "stream":
      return { thought: "A pangram will do.", tokens: ["The ", "quick ", "brown ", "fox."] };
    case "tool":
      return { thought: "I need the weather.", toolCall: { name: "weather", args: { city: "Oslo" } } };
    case "recall":
      return { tokens: ["First you said: ", userTexts[0]] };
    case "ask":
      return { toolCall: { name: "ask_city", args: { question: "Which city?" } } };
    case "confirm":
      return { toolCall: { name: "book", args: { city: "Oslo" } } };
    case "fail":
      return { error: "model exploded" };
    case "fail midway":
      return { tokens: ["The ", "quick "], error: "model exploded" };
    default:
      return { tokens: ["You said: ", userTexts.at(-1)!] };
  }
}
