import { assertEquals } from "@std/assert";
import { agentWith, answerOf, message, oldMessage } from "./kit.ts";

Deno.test("AgentCore's probe needs no credentials, and says when a task is running", async () => {
  await using agent = await agentWith(undefined, { auth: (request) => request.method === "POST" && { id: "ann" } });
  const ping = async () => (await (await agent.request("GET", "/ping")).json()).status;
  assertEquals(await ping(), "Healthy");
  await agent.start("hang");
  assertEquals(await ping(), "HealthyBusy");
});

Deno.test("JSON-RPC that is posted to a path for messages, as Copilot Studio does, is answered as JSON-RPC", async () => {
  await using agent = await agentWith();
  for (const path of ["/v1/message:stream", "/message:stream", "/message:send"]) {
    const body = { jsonrpc: "2.0", id: "a", method: "message/send", params: { message: oldMessage("hi") } };
    const { id, result } = await (await agent.request("POST", path, body, { "a2a-version": undefined })).json();
    assertEquals([id, answerOf(result)], ["a", "echo: hi"]);
  }
  assertEquals((await agent.request("POST", "/v1/message:send", { message: message("hi") })).status, 404);
});
