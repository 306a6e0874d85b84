import { assertEquals, assertStringIncludes } from "@std/assert";
import { createToolkit, serve } from "../../mod.ts";
import { serveFakeModel } from "./fake_model.ts";

for (const name of ["openai", "anthropic"]) {
  Deno.test(`The ${name} example type-checks, and its official client calls an agent from an mcp.json`, async () => {
    const skills = [{ name: "shout", description: "Shouts", run: (task) => task.text.toUpperCase() }];
    const agent = await serve(await createToolkit({ skills }), "127.0.0.1:0", { a2a: { name: "Crier" } });
    await using model = serveFakeModel([{ calls: [{ name: "Crier_shout", args: { task: "hear ye" } }] }, "It is done"]);
    const config = await Deno.makeTempFile({ suffix: ".json" });
    try {
      await Deno.writeTextFile(config, JSON.stringify({ agents: { crier: { card: agent.url } } }));
      const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
        args: [
          "run",
          "-A",
          "--check",
          "--config",
          "tests/peers.json",
          `examples/${name}.ts`,
          config,
          "fake",
          "Shout it",
        ],
        cwd: `${import.meta.dirname}/../..`,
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
