import { assertEquals } from "@std/assert";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { deadUrl } from "./agents.ts";
import { assertFails, assertHas, ECHO, folderFor, folderWith } from "./kit.ts";

Deno.test("Tools are listed for people, and in each provider's format", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  assertHas((await folder.run(["tools"])).stdout, `${ECHO}\n  Repeats the request.\nDemo_Agent_book_trip\n`);
  const json = async (...args) => JSON.parse((await folder.run(["tools", ...args])).stdout)[0];
  assertEquals((await json("--format", "openai")).function.name, ECHO);
  assertEquals((await json("--format", "anthropic")).input_schema.properties.task.type, "string");
  assertEquals((await json("--format", "gemini")).functionDeclarations[0].name, ECHO);
  assertEquals(Object.keys(await json(agent.cardUrl, "--json")), [
    "name",
    "description",
    "inputSchema",
    "tags",
    "source",
  ]);
});

Deno.test("With no entry that works, tools exits with 1", async () => {
  await using folder = await folderWith();
  assertFails(await folder.run(["tools", deadUrl()]), 1, "the connection was refused", "no entry works");
});
