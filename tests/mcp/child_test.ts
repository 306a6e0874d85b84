import {
  assert,
  assertEquals,
  assertFalse,
  assertMatch,
  assertNotEquals,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { CallcardError } from "../../src/lib/errors.ts";
import { fakeClock } from "../clock.ts";
import { child, connected } from "./connections.ts";

const shell = (script, rest) => ({ type: "stdio", command: "sh", args: ["-c", script], ...rest });
const about = async (srv) => (await srv.call("about")).metadata.parts[0].data;

/** A process that has died, but that nobody has reaped yet, has no command line. */
async function isRunning(pid) {
  if (Deno.build.os === "linux") return await Deno.readTextFile(`/proc/${pid}/cmdline`).catch(() => "") !== "";
  return (await new Deno.Command("ps", { args: ["-p", `${pid}`] }).output()).success;
}

/** Skips the second that a child gets after its input is closed, and the one after SIGTERM. */
function withoutGrace() {
  const clock = fakeClock({ skips: (ms) => ms === 1000 && clock.skipped.length < 2 });
  return clock;
}

async function failure(server, options) {
  const error = await assertRejects(() => connected(server, options), CallcardError);
  assertEquals(error.cause, undefined);
  return [error.code, error.message];
}

Deno.test("a child gets the base variables and its own, and no others", async () => {
  Deno.env.set("CALLCARD_TEST_PRIVATE", "private");
  const server = child();
  const cwd = await Deno.realPath(import.meta.dirname);
  const own = { ...server.env, MODE: "${MODE}", FOLDER: "${FOLDER}", API_TOKEN: "${TOKEN}" };
  const env = { MODE: "fast", FOLDER: cwd, TOKEN: "s3cret-value" };
  await using srv = await connected({ ...server, env: own, cwd: "${FOLDER}" }, { env });
  Deno.env.delete("CALLCARD_TEST_PRIVATE");
  const seen = await about(srv);
  assertEquals(seen.env.CALLCARD_TEST_PRIVATE, undefined);
  assertEquals([seen.env.PATH, seen.env.MODE], [Deno.env.get("PATH"), "fast"]);
  // The secret is hidden from the result; the path is not.
  assertEquals([seen.env.API_TOKEN, seen.env.FOLDER, seen.cwd], ["[redacted]", cwd, cwd]);
});

Deno.test("an unset variable starts nothing, and is named", async () => {
  const folder = await Deno.makeTempDir();
  assertEquals(await failure(shell("touch started", { cwd: folder, env: { KEY: "${KEY}" } })), [
    "ENV_UNSET",
    'Cannot connect to MCP server "srv": env "KEY" needs the environment variable "KEY", which is not set',
  ]);
  // This fails unless the folder is empty.
  await Deno.remove(folder);
});

Deno.test("a command that cannot start says why", async () => {
  const stdio = (command, rest) => failure({ type: "stdio", command, ...rest });
  assertEquals(await stdio("callcard-no-such-program"), [
    "MCP_COMMAND_NOT_FOUND",
    'Cannot connect to MCP server "srv": command "callcard-no-such-program" was not found; install it, or give its full path',
  ]);
  assertStringIncludes((await stdio("callcard-no-such-program --flag"))[1], 'its arguments go in "args"');
  assertStringIncludes((await stdio("sh", { cwd: "/callcard/no/such" }))[1], '"/callcard/no/such": no such folder');
  assertStringIncludes((await stdio(import.meta.filename))[1], "is not executable");
});

Deno.test("a command that exits is reported with the end of its standard error, without secrets or colours", async () => {
  const script = String.raw`seq 5000 >&2; printf '\033[31mBad key %s\033[0m\n' "$(printenv KEY)" >&2; exit 7`;
  const [code, message] = await failure(shell(script, { env: { KEY: "${KEY}" } }), { env: { KEY: "s3cret" } });
  assertEquals(code, "MCP_EXITED");
  assertStringIncludes(message, 'command "sh" exited with code 7; its standard error ends with:\n');
  assert(message.endsWith("5000\nBad key [redacted]") && message.length < 1200, message);
});

Deno.test("a child that dies during a call fails that call, and is started again for the next", async () => {
  await using srv = await connected(child());
  const { pid } = await about(srv);
  const { output, metadata } = await srv.call("exit");
  assertEquals(metadata.code, "MCP_EXITED");
  assertStringIncludes(output, "exited with code 3; its standard error ends with:\nOut of cheese");
  assertNotEquals((await about(srv)).pid, pid);
});

Deno.test("a message past the limit fails its call", async () => {
  await using srv = await connected(child());
  assertEquals((await srv.call("flood")).metadata.code, "MCP_TOO_LARGE");
});

Deno.test("closing ends a server behind a launcher, though it ignores EOF and SIGTERM", async () => {
  const { command, args, env } = child("stubborn");
  const srv = await connected({
    type: "stdio",
    command: "sh",
    args: ["-c", '"$@"; true', "sh", command, ...args],
    env,
  });
  const { pid } = await about(srv);
  assert(await isRunning(pid));
  using clock = withoutGrace();
  await srv.close();
  assertEquals(clock.skipped, [1000, 1000]);
  assertFalse(await isRunning(pid));
});

for (const ending of ["MCP_TIMEOUT", "ABORTED"]) {
  Deno.test(`a child that never finishes starting is gone after ${ending}`, async () => {
    const folder = await Deno.makeTempDir();
    using changes = Deno.watchFs(folder);
    const abort = new AbortController();
    // `$$` is how a config writes a dollar.
    const script = "trap '' TERM; sh -c 'touch $$PPID'; exec sleep 60";
    const server = shell(script, { cwd: folder, timeout: ending === "MCP_TIMEOUT" ? 200 : undefined });
    using _clock = withoutGrace();
    const failing = failure(server, { signal: abort.signal });
    const { value } = await changes[Symbol.asyncIterator]().next();
    if (ending === "ABORTED") abort.abort();
    assertEquals((await failing)[0], ending);
    assertFalse(await isRunning(Number(/\d+$/.exec(value.paths[0])[0])));
    await Deno.remove(folder, { recursive: true });
  });
}

Deno.test("settings that are only named like credentials do not garble results", async () => {
  const server = child("${PWD}", "${PROJECT}", "--api-key", "${GH}");
  const own = { GIT_AUTHOR_NAME: "Annabelle", AUTH_MODE: "none", MAX_TOKENS: "1000", DB_PASS: "${PASS}", KEY: "k3y5" };
  const env = { PWD: "/home/ann", PASS: "rosebud", PROJECT: "checkout", GH: "gh-12345" };
  await using srv = await connected({ ...server, env: { ...server.env, ...own } }, { env });
  const text = "Annabelle paid 10000, nonetheless, in /home/ann/checkout";
  assertEquals(
    (await srv.call("echo", { text: `${text} rosebud k3y5 gh-12345` })).output,
    `${text} [redacted] [redacted] [redacted]`,
  );
});

Deno.test("a command that prints its usage in place of MCP is quoted", async () => {
  const [, message] = await failure(shell("echo 'usage: files FOLDER'; exit 2"));
  assertStringIncludes(message, "exited with code 2; its standard output ends with:\nusage: files FOLDER");
});

Deno.test("a malformed result is explained in one line", async () => {
  await using srv = await connected(child("malformed"));
  assertMatch((await srv.call("echo", { text: "hi" })).output, /^[^\n]* at "content\.0", [^\n]*author[^\n]*$/);
});

Deno.test("a process that exits without closing takes its children with it", async () => {
  const program = `const { child, connected } = await import("${import.meta.resolve("./connections.ts")}");
    const srv = await connected(child("stubborn"));
    console.log(String((await srv.call("about")).metadata.parts[0].data.pid));
    Deno.exit();`;
  const args = ["eval", "--config", `${import.meta.dirname}/../peers.json`, program];
  const pid = Number(new TextDecoder().decode((await new Deno.Command(Deno.execPath(), { args }).output()).stdout));
  assert(pid > 0);
  // A kill takes a moment to land. A child that was missed runs for a minute.
  for (let tries = 0; tries < 500 && await isRunning(pid); tries++) await new Promise((done) => setTimeout(done, 20));
  assertFalse(await isRunning(pid));
});

Deno.test("a tilde that starts the command, an argument or the folder is the home folder", async () => {
  const home = await Deno.realPath(await Deno.makeTempDir());
  await Deno.writeTextFile(`${home}/run.sh`, '#!/bin/sh\necho "$(pwd) $*" > seen\n', { mode: 0o755 });
  const server = { type: "stdio", command: "~/run.sh", args: ["~", "~/a", "~1.2", "a~/b"], cwd: "~" };
  await failure(server, { env: { HOME: home } });
  assertEquals(await Deno.readTextFile(`${home}/seen`), `${home} ${home} ${home}/a ~1.2 a~/b\n`);
  await Deno.remove(home, { recursive: true });
});

Deno.test("a child gets the proxy and CA variables, unless it has its own, and the proxy's password is not shown", async () => {
  const variables = { ALL_PROXY: "http://ann:p4ss@proxy.example", PIP_CERT: "ca.pem", no_proxy: "inherited" };
  // In a process of its own, since other tests would use the proxy.
  const code = `import { mcp } from "${import.meta.resolve("../../src/mcp/mod.ts")}";
    const args = ["-c", 'echo "$(printenv ALL_PROXY PIP_CERT NO_PROXY no_proxy)" >&2'];
    await mcp("srv", { type: "stdio", command: "sh", args, env: { NO_PROXY: "own" } }, { env: {} })
      .catch(({ message }) => console.log(message));`;
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["eval", code], env: variables }).output();
  assertMatch(new TextDecoder().decode(stdout), /:\nhttp:\/\/ann:\[redacted\]@proxy.example\nca.pem\nown\n$/);
});
