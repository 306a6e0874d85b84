// The model client against the llama-server that CALLCARD_TEST_LLAMA names.
import { assertEquals, assertRejects } from "@std/assert";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createClient, createHandler, createToolkit, defineTool } from "../../mod.ts";
import { streamed, STYLES } from "../model/runs.ts";
import { callOf, startLlama } from "./llama_server.ts";

const program = Deno.env.get("CALLCARD_TEST_LLAMA");
const SCRIPT = {
  "Is it open?": callOf("hours", { shop: "bakery" }),
  "07:00-15:00": ["The bakery ", "is open ", "until three."],
  "Thanks": ["You ", "are ", "most ", "welcome", "."],
};
const ODD_SCHEMAS = [{ type: "string", pattern: "^bak" }, true, { anyOf: [{ type: "string" }, { $ref: "#" }] }];

function hours(shop = { type: "string" }) {
  const inputSchema = { type: "object", properties: { shop } };
  return defineTool({
    name: "hours",
    description: "Opening hours",
    inputSchema,
    run: ({ shop }) => `${shop}: 07:00-15:00`,
  });
}

async function chatWith(options, ask) {
  const client = createClient(options);
  const toolkit = await createToolkit({ extraTools: [hours()] });
  const first = await ask(client, "Is it open?", { toolkit });
  assertEquals([first.text, first.messages[2].content], ["The bakery is open until three.", "bakery: 07:00-15:00"]);
  assertEquals(first.usage.outputTokens, 7);
  assertEquals((await ask(client, "Thanks", { toolkit, history: first.messages })).text, "You are most welcome.");

  const cut = await assertRejects(() => ask(createClient({ ...options, maxTokens: 3 }), "Thanks"));
  assertEquals(cut.code, "MODEL_CUT_OFF");
  for (const schema of ODD_SCHEMAS) {
    const toolkit = await createToolkit({ extraTools: [hours(schema)] });
    assertEquals((await ask(client, "Is it open?", { toolkit })).text, first.text);
  }
}

Deno.test("llama-server", { ignore: !program }, async (t) => {
  await using llama = await startLlama(program, SCRIPT);
  const model = createOpenAICompatible({ name: "llama", baseURL: `${llama.url}/v1`, includeUsage: true })("scripted");
  const ways = { whole: (client, ...given) => client.run(...given), streamed };
  for (const [way, ask] of Object.entries(ways)) {
    for (const style of STYLES) {
      await t.step(
        `holds a chat in the ${style} style, ${way}`,
        () => chatWith({ baseUrl: llama.url, style, model: "scripted" }, ask),
      );
    }
    await t.step(`holds a chat through the AI SDK's provider, ${way}`, () => chatWith({ model }, ask));
  }

  await t.step("runs a served model skill, with a tool call, through the AI SDK's provider", async () => {
    const skills = [{ name: "ask", description: "Knows the shops", content: "Look the hours up." }];
    const reports = [];
    const handler = createHandler(await createToolkit({ skills, extraTools: [hours()] }), {
      a2a: { name: "Town" },
      client: createClient({ model }),
      onTask: (report) => reports.push(report),
    });
    const caller = await createToolkit({
      agents: ["https://town.test"],
      fetch: (...given) => handler(new Request(...given)),
    });
    assertEquals((await caller.execute("Town_ask", { task: "Is it open?" })).output, "The bakery is open until three.");
    await handler.close();
    assertEquals(reports.map(({ usage }) => usage.outputTokens), [7]);
  });
});
