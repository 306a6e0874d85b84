import { assert, assertEquals } from "@std/assert";
import { join } from "node:path";
import { assertFails, assertHas, assertPrints, folderWith } from "../cli/kit.ts";
import { done, v1Card } from "../client/fake_agent.ts";
import { listen } from "../runtimes/servers.ts";

const FILE = "config/callcard/logins.json";

/** `/open` lets anyone call. `/desk` takes only "a-saved-token", and `/token` is a provider that is down. `guardsCard` is the status of a refusal. */
async function setUp(contentOf, guardsCard?: 401 | 403) {
  const site = listen((request) => {
    const { origin, pathname, search } = new URL(request.url);
    const [, name] = pathname.split("/");
    const securitySchemes = name === "desk" ? { main: { openIdConnectUrl: `${origin}/id` } } : {};
    const isLetIn = name === "open" || request.headers.get("authorization") === "Bearer a-saved-token";
    if (request.method === "GET" && (isLetIn || !guardsCard)) {
      return Response.json(v1Card({ name, securitySchemes }, { url: `${origin}/${name}` }));
    }
    const [status, error] = search.slice(1).split("&");
    if (name === "token") return Response.json({ error }, { status: Number(status || 503) });
    return isLetIn
      ? Response.json({ jsonrpc: "2.0", id: 1, result: done() })
      : new Response(null, { status: guardsCard || 401 });
  });
  const { url } = site;
  const login = { origins: [url], issuer: url, tokenUrl: `${url}/token`, clientId: "c", accessToken: "a-saved-token" };
  const content = contentOf(
    (fields) => JSON.stringify({ version: 1, logins: { [`${url}/desk`]: { ...login, ...fields } } }, null, 2),
    url,
  );
  const agents = { desk: { card: `${url}/desk/.well-known/agent-card.json` }, open: { card: `${url}/open` } };
  const folder = await folderWith({ "mcp.json": { agents }, [FILE]: content });
  const run = (...args) => folder.run(args, { env: { XDG_CONFIG_HOME: join(folder.path, "config") } });
  return {
    url,
    folder,
    run,
    call: (name) => run("call", `${name}_help`, "hi", "--quiet"),
    isUntouched: async () => await folder.read(FILE) === content,
    [Symbol.asyncDispose]: () => Promise.all([site[Symbol.asyncDispose](), folder[Symbol.asyncDispose]()]),
  };
}

Deno.test("version 1 of the file is read, as an editor on Windows saves it too", async () => {
  await using user = await setUp((file) => `\uFEFF${file().replaceAll("\n", "\r\n")}`);
  assertPrints(await user.call("desk"), "ok\n");
});

Deno.test("a damaged or newer file is reported, is never overwritten, and stops only the agents that need it", async () => {
  await using user = await setUp((file) => file().slice(0, -9));
  const [open, ...failed] = await Promise.all([
    user.call("open"),
    user.call("desk"),
    user.run("login", "desk"),
    user.run("logout", "desk"),
  ]);
  assertPrints(open, "ok\n");
  assertHas(open.stderr, "the file is damaged");
  for (const result of failed) {
    assertFails(result, 1, "logins.json", "the file is damaged (it is not JSON)");
    assert(!result.stderr.includes("a-saved-token"));
  }
  await using newer = await setUp(() => '{ "version": 2 }');
  assertFails(await newer.run("logout", "desk"), 1, "a newer Callcard wrote");
  assertEquals([await user.isUntouched(), await newer.isUntouched()], [true, true]);
});

Deno.test("a provider that is down does not end a login", async () => {
  await using early = await setUp((file) => file({ refreshToken: "r", renewAt: 1, expiresAt: Date.now() + 600_000 }));
  await using late = await setUp((file) => file({ refreshToken: "r", renewAt: 1, expiresAt: 1 }));
  const [works, fails] = await Promise.all([early.call("desk"), late.call("desk")]);
  assertPrints(works, "ok\n");
  assertFails(fails, 1, "did not renew the login (it answered HTTP 503)");
  assert(await late.isUntouched());
});

Deno.test("the error for a guarded card ends in the command to log in", async () => {
  for (const status of [401, 403]) {
    await using user = await setUp((file) => file({ accessToken: "a-refused-token" }), status);
    const { stderr } = await user.run("card", `${user.url}/desk`);
    assert(stderr.trim().endsWith(`callcard login ${user.url}/desk`), stderr);
  }
});

Deno.test("only invalid_grant ends a login", async () => {
  const expired = { refreshToken: "r", renewAt: 1, expiresAt: 1 };
  await Promise.all(["403", "400", "401&invalid_client", "400&invalid_grant"].map(async (refusal) => {
    await using user = await setUp((file, url) => file({ ...expired, tokenUrl: `${url}/token?${refusal}` }));
    const ends = refusal.endsWith("invalid_grant");
    assertFails(await user.call("desk"), 1, ends ? "your login has expired" : "did not renew the login", "login desk");
    assertEquals(await user.isUntouched(), !ends);
  }));
});

Deno.test("the command to log in keeps --env-file, and logout names a card that is no URL", async () => {
  await using user = await setUp(() => '{ "version": 1, "logins": {} }');
  await user.folder.write("mcp.json", { agents: { desk: { card: "${DESK_URL}" }, odd: { card: "desk.example" } } });
  await user.folder.write("desk.env", `DESK_URL=${user.url}/desk`);
  const called = await user.run("call", "desk_help", "hi", "--env-file", "desk.env");
  assertFails(called, 1, `mcp.json --env-file ${join(user.folder.path, "desk.env")}`);
  assertFails(await user.run("logout", "odd"), 1, '"card" must be an http');
});
