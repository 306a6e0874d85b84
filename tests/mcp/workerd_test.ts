import { assertEquals, assertStringIncludes } from "@std/assert";
import { Miniflare } from "miniflare";
import { bridgeSuite } from "./bridge_suite.ts";
import { httpClient, officialAgent, REVISIONS } from "./clients.ts";
import { legacySse, listening, modern, sessionful } from "./official_server.ts";

Deno.test("the MCP entry bundles for workerd, and works there without nodejs_compat", async (t) => {
  const args = ["bundle", "--quiet", "--platform", "browser", import.meta.resolve("./workerd_bridge.ts")];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  await using agent = await officialAgent();
  await using server = listening(modern());
  await using oldServer = listening(legacySse());
  await using sessionServer = listening(sessionful());
  const workerd = new Miniflare({
    modules: [{ type: "ESModule", path: "worker.js", contents: new TextDecoder().decode(stdout) }],
    compatibilityDate: "2026-04-01",
    bindings: { CARD: agent.cardUrl, SERVER: server.url, OLD_SERVER: oldServer.url, SESSION_SERVER: sessionServer.url },
    host: "127.0.0.1",
    // Otherwise it downloads a sample of this from Cloudflare.
    cf: false,
  });
  try {
    const url = await workerd.ready;
    await t.step("servers connect over HTTP, and a command says that it cannot", async () => {
      const [outputs, problems] = await (await fetch(new URL("/connect", url))).json();
      assertEquals([outputs, problems.length], [["http", "sse"], 1]);
      assertStringIncludes(problems[0], "Starting a program needs Deno, or Node");
    });
    await t.step("a connection that one request made serves later ones, also at once", async () => {
      const echo = async (name) => await (await fetch(new URL(`/later?${name}`, url))).text();
      for (const name of ["modern", "sessionful"]) {
        assertEquals([await echo(name), ...await Promise.all([echo(name), echo(name)])], [name, name, name]);
      }
    });
    for (const [revision, mode] of Object.entries(REVISIONS)) {
      await t.step(
        `an official agent works in the ${revision} revision`,
        (t) => bridgeSuite(t, agent, (onForm) => httpClient(url, { mode, onForm })),
      );
    }
  } finally {
    await workerd.dispose();
  }
});
