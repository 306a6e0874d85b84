// `callcard login` against a real provider, with the user played by Chromium.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { assert, assertEquals, assertRejects } from "@std/assert";
import { join } from "node:path";
import { agentTools } from "../../mod.ts";
import { withTimeout } from "../../src/lib/deadline.ts";
import { assertFails, assertHas, assertPrints, CLI, ENV, folderWith } from "../cli/kit.ts";
import { launch } from "../runtimes/chromium.ts";
import { chromiumTest } from "../runtimes/programs.ts";
import { listen } from "../runtimes/servers.ts";
import { signIn, startGuarded, startProvider } from "./provider.ts";

const FILE = "config/callcard/logins.json";
const PAGE = /open:\s+(http\S+)\s/;

chromiumTest("a user signs in to a real provider", async (t, chromium) => {
  await using browser = await launch(chromium);
  await using provider = await startProvider();
  await using folder = await folderWith();
  await using desk = await startGuarded(provider, join(folder.path, "desk.sqlite"), { provider: "oidc" });
  await folder.write("mcp.json", { agents: { desk: { card: desk.url } } });
  await folder.write("own.json", { agents: { desk: { card: desk.url, oauth: { clientId: "configured" } } } });

  const env = { XDG_CONFIG_HOME: join(folder.path, "config") };
  const printed = [];
  function start(...args) {
    const child = folder.start(args, { env });
    child.done.then(({ stdout, stderr }) => printed.push(stdout, stderr));
    return child;
  }
  const run = (...args) => start(...args).done;
  const call = (...args) => run("call", "Desk_whoami", "hi", "--quiet", ...args);
  const saved = async () => JSON.parse(await folder.read(FILE));
  async function changeLogin(fields) {
    const file = await saved();
    Object.assign(file.logins[desk.url], fields);
    await folder.write(FILE, file);
  }
  const bridge = new Client({ name: "test", version: "1" });
  const parameters = { command: Deno.execPath(), args: [...CLI, "mcp"], cwd: folder.path, stderr: "ignore" };
  await bridge.connect(new StdioClientTransport({ ...parameters, env: { ...ENV, ...env } }));
  await using _ = { [Symbol.asyncDispose]: () => bridge.close() };
  async function overBridge() {
    const result = await bridge.callTool({ name: "Desk_whoami", arguments: { task: "hi" } });
    printed.push(JSON.stringify(result));
    return result.content[0].text;
  }
  const relay = 'async (task) => (await task.call("Desk_whoami", { task: "hi" })).output';
  await folder.write("skills.ts", `export default [{ name: "relay", description: "Asks the desk", run: ${relay} }];`);
  await using server = start("serve", "skills.ts", "--port", "0", "--store", "memory", "--json");
  const [served] = await agentTools({ card: JSON.parse((await server.until(/^\{.*\n/))[0]).url });
  const throughServe = async () => (await served.execute({ task: "hi" })).output;
  const command = `callcard login desk --config ${join(folder.path, "mcp.json")}`;

  await t.step("without a login, call, check, serve and the bridge give the exact command", async () => {
    const [called, checked] = await Promise.all([call(), run("check")]);
    assertFails(called, 1, "you are not logged in", command);
    assertEquals(checked.code, 1);
    assertHas(checked.stdout, command);
    assertHas(await overBridge(), command);
    assertHas(await throughServe(), command);
  });

  await t.step("at a terminal the page opens only after Enter, and a refusal there saves nothing", async () => {
    const opened = Promise.withResolvers();
    await using desktop = listen(async (request) => new Response(opened.resolve(await request.text())));
    const script = `await fetch("${desktop.url}", { method: "POST", body: Deno.args[0] })`;
    for (const name of ["bin/xdg-open", "bin/open"]) {
      await folder.write(name, `#!/bin/sh\nexec '${Deno.execPath()}' eval --no-config '${script}' "$1"`);
      await Deno.chmod(join(folder.path, name), 0o755);
    }
    await using login = folder.atTerminal(["login"], { ...env, PATH: `${folder.path}/bin:${ENV.PATH}` });
    await login.until(/Press Enter/);
    assertEquals(desktop.heard, []);
    await login.type("\n");
    await signIn(browser, await withTimeout({ ms: 30_000 }, () => opened.promise), "");
    const { code, stdout } = await login.done;
    assertEquals([code, stdout.includes("access_denied")], [1, true], stdout);
    await assertRejects(saved);
  });

  await t.step("in the browser, with a client that is registered on the spot", async () => {
    provider.tokenSeconds = 2;
    await using login = start("login", "desk");
    const page = new URL((await login.until(PAGE))[1]);
    const forged = await fetch(`${page.searchParams.get("redirect_uri")}?code=forged&state=guess`);
    assertEquals([forged.status, !!await forged.text()], [404, true]);
    assertHas((await signIn(browser, page.href, "ann")).text, "You can close this tab");
    const { code, stderr } = await login.done;
    assertEquals([code, page.searchParams.get("code_challenge_method")], [0, "S256"], stderr);
    assertHas(
      stderr.slice(0, stderr.indexOf("open:")),
      `Token goes to  ${desk.url}`,
      `Provider       ${provider.issuer}`,
    );
    assertEquals((await Deno.stat(join(folder.path, FILE))).mode & 0o777, 0o600);
    assertEquals(folder.list("config/callcard"), ["logins.json"]);
  });

  await t.step("the login outlives its token, which four commands that need it at once renew once", async () => {
    provider.tokenSeconds = 3600;
    const { expiresAt } = (await saved()).logins[desk.url];
    await new Promise((resolve) => setTimeout(resolve, expiresAt - Date.now()));
    provider.beforeToken = () => new Promise((resolve) => setTimeout(resolve, 1500));
    const [first, second, ...others] = await Promise.all([call(), call(), overBridge(), throughServe()]);
    provider.beforeToken = () => {};
    assertPrints(first, "You are ann\n");
    assertPrints(second, "You are ann\n");
    assertEquals(others, ["You are ann", "You are ann"]);
    assertEquals(provider.grants, ["authorization_code", "refresh_token"]);
  });

  await t.step("a token that the agent refuses is renewed, past a lock that a dead process left", async () => {
    await changeLogin({ accessToken: "no-longer-good" });
    await folder.write(`${FILE}.lock`, "");
    await Deno.utime(join(folder.path, `${FILE}.lock`), 1, 1);
    assertEquals(await overBridge(), "You are ann");
    assertEquals((await run("check", "--verbose")).code, 0);
  });

  await t.step("another config cannot send the token to an origin that the login was not made for", async () => {
    await using other = listen(() => new Response(null, { status: 401 }));
    await folder.write("other.json", { agents: { desk: { card: desk.url, url: other.url } } });
    assertFails(await call("--config", "other.json"), 1, `your login was not made for "${other.url}"`);
    assertEquals(other.heard, []);
  });

  await t.step("logout removes the tokens and revokes them, so that a copy of them has expired", async () => {
    const copy = await saved();
    assertEquals((await run("logout", "desk")).code, 0);
    assertEquals([await saved(), provider.revoked], [{ version: 1, logins: {} }, 1]);
    assertHas(await overBridge(), "you are not logged in");
    await folder.write(FILE, copy);
    await changeLogin({ renewAt: 1, expiresAt: 1 });
    assertHas(await overBridge(), "your login has expired", command);
  });

  await t.step("by device code, with a registered client and with the config's, past a poll that is lost", async () => {
    let polls = 0;
    provider.beforeToken = () => polls++ === 0 && "drop";
    for (const [user, config] of [["bob", "mcp.json"], ["cy", "own.json"]]) {
      await using login = start("login", "desk", "--device", "--config", config);
      const [[, page], [, userCode]] = [await login.until(PAGE), await login.until(/code is (\S+)\s/)];
      await signIn(browser, page, user, userCode);
      const { code, stderr } = await login.done;
      assertEquals(code, 0, stderr);
      assertEquals(await overBridge(), `You are ${user}`);
    }
    assertEquals((await saved()).logins[desk.url].clientId, "configured");
  });

  await t.step("the official MCP client finds the provider and signs in to the MCP handler", async () => {
    await using app = listen(() => new Response("Back"));
    const kept = {};
    const redirectUrl = `${app.url}/callback`;
    const authProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
      redirectToAuthorization: (url) => void (kept.page = url.href),
    };
    for (const name of ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"]) {
      authProvider[`save${name}`] = (value) => void (kept[name] = value);
      authProvider[name[0].toLowerCase() + name.slice(1)] = () => kept[name];
    }
    const transport = () => new StreamableHTTPClientTransport(new URL(`${desk.url}/mcp`), { authProvider });
    const refused = transport();
    await assertRejects(() => new Client({ name: "test", version: "1" }).connect(refused));
    await refused.finishAuth((await signIn(browser, kept.page, "dee")).url.searchParams);
    const client = new Client({ name: "test", version: "1" });
    await client.connect(transport());
    assertEquals((await client.callTool({ name: "whoami", arguments: {} })).content[0].text, "You are dee");
    await client.close();
  });

  await t.step("no token is in the agent's store, its log, or anything that was printed", async () => {
    server.kill("SIGTERM");
    await server.done;
    const stored = folder.list().filter((name) => name.startsWith("desk.sqlite")).map(folder.read);
    const everything = [...await Promise.all(stored), ...desk.logged, ...printed].join("\n");
    assertHas((await Promise.all(stored)).join(""), "You are ann");
    assert(provider.tokens.length >= 10 && desk.logged.length > 0);
    assertEquals(provider.tokens.filter((token) => everything.includes(token.split(".").at(-1))), []);
  });

  await t.step("a token that the agent repeats is hidden", async () => {
    assertPrints(await run("call", "Desk_whoami", "leak", "--quiet"), "You sent [redacted]\n");
  });
});
