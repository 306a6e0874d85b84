import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { CARD_URL, done, fakeTool, http, ORIGIN, recorder } from "./fake_agent.ts";

const sh = (script, ...args) => ["sh", "-c", script, "sh", ...args];
const withCommand = (tokenCommand, replies, options) => fakeTool(replies, { agent: { tokenCommand }, ...options });
const tokensOf = ({ requests }) => new Set(requests.map(({ headers }) => headers.authorization));
/** Prints a token that differs with each run. */
const FRESH = 'echo "token-number-$(od -An -N4 -tx4 /dev/urandom | tr -d " ")"';

Deno.test("a program's token is kept until it is refused, and hidden from answers", async () => {
  let refusals = 0;
  const fake = await withCommand(sh(FRESH), ({ headers }) => refusals-- > 0 ? http(401) : done(headers.authorization));
  const results = await Promise.all([fake.run(), fake.run()]);
  assertEquals(results.map(({ output }) => output), ["Bearer [redacted]", "Bearer [redacted]"]);
  assertEquals(tokensOf(fake).size, 1);
  refusals = 1;
  assertEquals((await fake.run()).isError, false);
  assertEquals(tokensOf(fake).size, 2);
});

Deno.test("a JWT is kept only until it expires", async () => {
  for (const [seconds, runs] of [[3600, 1], [-5, 2]]) {
    const claims = btoa(JSON.stringify({ exp: Date.now() / 1000 + seconds })).replaceAll("=", "");
    const fake = await withCommand(sh(`printf "e30.%s." "$1"; ${FRESH}`, claims));
    await fake.run();
    assertEquals(tokensOf(fake).size, runs);
  }
});

Deno.test("arguments are expanded, and reach the program with no shell", async () => {
  const command = sh('[ "$1" = "a b; \\$(c) *" ] && printf "%s\\r\\n" "$2"', "a b; $(c) *", "${NAME}");
  const fake = await withCommand(command, undefined, { env: { NAME: "from!env*" } });
  assertEquals([...tokensOf(fake)], ["Bearer from!env*"]);
});

Deno.test("a failure shows the program's standard error and never its output", async () => {
  const cases = [
    [sh("echo half-a-secret; echo 'Run az login, half-a-secret' >&2; exit 3"), 'exited with 3; it said "Run az login'],
    [sh(`echo '{ "accessToken": "half-a-secret" }'`), "must print the token alone"],
    [sh(`echo '"half-a-secret"'`), "must print the token alone"],
    [sh("read answer; true"), "printed no token"],
    [["gcloud auth print-access-token"], "was not found; give the program and each argument as items of a list"],
  ];
  for (const [command, words] of cases) {
    const error = await assertRejects(() => withCommand(command), Error, words);
    assertEquals([error.code, error.message.includes("half-a-secret")], ["TOKEN_COMMAND_FAILED", false]);
  }
});

Deno.test("a program that hangs is ended with the call", async () => {
  const agent = { tokenCommand: ["sleep", "600"], timeout: 50 };
  assertEquals((await assertRejects(() => fakeTool([], { agent }))).code, "TIMEOUT");
});

Deno.test("a config from a URL may not run it without trustConfig", async () => {
  const folder = await Deno.makeTempDir();
  const config = { agents: { desk: { card: CARD_URL, tokenCommand: sh('touch "$1"; echo token', `${folder}/ran`) } } };
  const options = { mcpConfig: `${ORIGIN}/mcp.json`, fetch: recorder(() => config).fetch, onProblem() {} };
  await using refused = await createToolkit(options);
  assertStringIncludes(refused.status()[0].problems[0], "trustConfig");
  assert([...Deno.readDirSync(folder)].length === 0);
  await using _trusted = await createToolkit({ ...options, trustConfig: true });
  assert([...Deno.readDirSync(folder)].length === 1);
  await Deno.remove(folder, { recursive: true });
});
