import { assertEquals, assertStringIncludes } from "@std/assert";
import { createToolkit, serve } from "../../mod.ts";
import { serveFakeModel } from "./fake_model.ts";

const ROOT = `${import.meta.dirname}/../..`;
const NAMES = ["openai", "anthropic"];

Deno.test("The examples for the official clients type-check", async () => {
  const args = ["check", "--config", "tests/peers.json", ...NAMES.map((name) => `examples/${name}.ts`)];
  const { code, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).output();
  assertEquals(code, 0, new TextDecoder().decode(stderr));
});

for (const name of NAMES) {
  Deno.test(`The ${name} example's official client calls an agent from an mcp.json`, async () => {
    const skills = [{ name: "shout", description: "Shouts", run: (task) => task.text.toUpperCase() }];
    const agent = await serve(await createToolkit({ skills }), "127.0.0.1:0", { a2a: { name: "Crier" } });
    await using model = serveFakeModel([{ calls: [{ name: "Crier_shout", args: { task: "hear ye" } }] }, "It is done"]);
    const config = await Deno.makeTempFile({ suffix: ".json" });
    try {
      await Deno.writeTextFile(config, JSON.stringify({ agents: { crier: { card: agent.url } } }));
      const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
        args: ["run", "-A", "--config", "tests/peers.json", `examples/${name}.ts`, config, "fake", "Shout it"],
        cwd: ROOT,
        env: {
          OPENAI_BASE_URL: `${model.url}/v1`,
          OPENAI_API_KEY: "none",
          ANTHROPIC_BASE_URL: model.url,
          ANTHROPIC_API_KEY: "none",
        },
      }).output();
      assertEquals(code, 0, new TextDecoder().decode(stderr));
      assertEquals(new TextDecoder().decode(stdout), "It is done\n");
      assertStringIncludes(JSON.stringify(model.requests[0].body.tools), "Crier_shout");
      assertStringIncludes(JSON.stringify(model.requests[1].body.messages.at(-1)), "HEAR YE");
    } finally {
      await Deno.remove(config);
      await agent.stop();
    }
  });
}
