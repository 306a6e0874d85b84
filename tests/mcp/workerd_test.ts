import { assertEquals, assertStringIncludes } from "@std/assert";
import { bundle, startWorkerd } from "../cloudflare/workerd.ts";
import { bridgeSuite } from "./bridge_suite.ts";
import { httpClient, officialAgent, REVISIONS } from "./clients.ts";
import { legacySse, listening, modern, sessionful } from "./official_server.ts";

Deno.test("the MCP entry bundles for workerd, and works there", async (t) => {
  await using agent = await officialAgent();
  await using server = listening(modern());
  await using oldServer = listening(legacySse());
  await using sessionServer = listening(sessionful());
  await using workerd = await startWorkerd([{
    name: "bridge",
    script: await bundle(import.meta.resolve("./workerd_bridge.ts")),
    bindings: { CARD: agent.cardUrl, SERVER: server.url, OLD_SERVER: oldServer.url, SESSION_SERVER: sessionServer.url },
    // The runtime's own `fetch`, for the servers above.
    outboundService: undefined,
  }]);
  const url = new URL(workerd.url);
  await t.step("servers connect over HTTP, and a command says that it cannot", async () => {
    const [outputs, problems] = await (await fetch(new URL("/connect", url))).json();
    assertEquals([outputs, problems.length], [["http", "sse"], 1]);
    assertStringIncludes(problems[0], "Starting a program needs Deno, or Node");
  });
  await t.step("a connection that one request made serves later ones, also at once", async () => {
    const echo = async (name) => await (await fetch(new URL(`/later?${name}`, url))).text();
    for (const name of ["modern", "sessionful", "old"]) {
      assertEquals([await echo(name), ...await Promise.all([echo(name), echo(name)])], [name, name, name]);
    }
  });
  for (const [revision, mode] of Object.entries(REVISIONS)) {
    await t.step(
      `an official agent works in the ${revision} revision`,
      (t) => bridgeSuite(t, agent, (onForm) => httpClient(url, { mode, onForm })),
    );
  }
});
