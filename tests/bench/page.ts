// What the benchmark runs in a browser: a call through Callcard, and through the SDK's client.
import { SendMessageRequest } from "a2a-sdk-1";
import { ClientFactory } from "a2a-sdk-1/client";
import { agentTools } from "../../src/client/mod.ts";

export async function callersOf(card) {
  const [tool] = await agentTools({ card });
  const client = await new ClientFactory().createFromUrl(card);
  async function theirs(text) {
    const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] };
    let answer = "";
    for await (const { payload } of client.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
      answer += payload.value.artifact?.parts[0].content.value ?? "";
    }
    return answer;
  }
  return { ours: async (task) => (await tool.execute({ task })).output, theirs };
}
