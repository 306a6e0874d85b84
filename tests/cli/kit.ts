// Runs the command in a folder of its own: in this process, or in another for signals, terminals and servers.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { main } from "../../src/cli/program.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const ECHO = "Demo_Agent_echo";
/** The arguments of `deno` that start the command. */
export const CLI = ["run", "-A", "--config", join(ROOT, "deno.json"), join(ROOT, "src/cli/main.ts")];

const WAIT_MS = 90_000;

/** The pseudo-terminal comes from util-linux's `script`. */
export const terminalTest = (name, fn) => Deno.test(name, { ignore: Deno.build.os !== "linux" }, fn);

/** Without the variables that would choose a model, and so send a test to a real provider. */
export const ENV = Object.fromEntries(
  Object.entries(Deno.env.toObject()).filter(([name]) =>
    !/^(OPENAI_|ANTHROPIC_|CALLCARD_|INIT_CWD$|NO_COLOR$|FORCE_COLOR$)/.test(name)
  ),
);

/** A config entry for a Deno program. A child gets few variables, and Deno needs these to find its packages. */
export function denoEntry(...args) {
  const env = Object.fromEntries(
    Object.entries(ENV).filter(([name]) => /^(DENO_DIR|npm_config_registry)$/i.test(name)),
  );
  return { command: Deno.execPath(), args, env };
}

export function stdioServer(...args) {
  const [config, script] = ["tests/peers.json", "tests/mcp/stdio_server.ts"].map((path) => join(ROOT, path));
  return denoEntry("run", "-A", "--config", config, script, ...args);
}

/** `terminal` makes both outputs claim to be one, which takes no escape codes. */
async function runHere(args, cwd, { env: more, stdin = "", terminal = false } = {}) {
  const env = { XDG_CONFIG_HOME: join(cwd, ".config"), TERM: "dumb", ...more };
  const seen = { stdout: "", stderr: "" };
  const sink = (name) => ({ isTerminal: terminal, columns: () => 200, write: (text) => void (seen[name] += text) });
  const input = Readable.from([Buffer.from(stdin)]);
  const code = await main(args, {
    program: "callcard",
    cwd,
    env: (name) => env[name] ?? ENV[name],
    setEnv: (name, value) => void (env[name] = value),
    stdin: () => input,
    inputIsTerminal: false,
    stdout: sink("stdout"),
    stderr: sink("stderr"),
    signals: new EventEmitter(),
  });
  return { code, ...seen };
}

function spawn(command, args, { cwd, env, stdin }) {
  const child = new Deno.Command(command, {
    args,
    cwd,
    clearEnv: true,
    env: { ...ENV, ...env },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const input = child.stdin.getWriter();
  const type = (data) => input.write(typeof data === "string" ? new TextEncoder().encode(data) : data).catch(() => {});
  if (stdin !== "open") type(stdin ?? "").then(() => input.close()).catch(() => {});

  const seen = { stdout: "", stderr: "" };
  const readers = { stdout: child.stdout.getReader(), stderr: child.stderr.getReader() };
  let changed = Promise.withResolvers();
  let ended = false;
  async function collect(name) {
    const decoder = new TextDecoder();
    for (let step; !(step = await readers[name].read()).done;) {
      seen[name] += decoder.decode(step.value, { stream: true });
      changed.resolve();
      changed = Promise.withResolvers();
    }
  }
  const done = Promise.all([child.status, collect("stdout"), collect("stderr")]).then(([{ code }]) => {
    ended = true;
    changed.resolve();
    return { code, ...seen };
  });
  async function until(pattern, from = 0) {
    const timeout = AbortSignal.timeout(WAIT_MS);
    timeout.onabort = () => changed.resolve();
    while (true) {
      const match = pattern.exec(seen.stdout.slice(from)) ?? pattern.exec(seen.stderr);
      if (match) return match;
      if (ended || timeout.aborted) throw new Error(`It did not print ${pattern}:\n${seen.stdout}\n${seen.stderr}`);
      await changed.promise;
    }
  }
  let answeredUpTo = 0;
  return {
    done,
    type,
    endInput: () => input.close(),
    kill: (signal) => child.kill(signal),
    closeOutput: () => readers.stdout.cancel(),
    /** Resolves with the first match on either stream. */
    until,
    /** Waits for a prompt that is later than the last answer, and types. */
    async answer(prompt, keys) {
      await until(prompt, answeredUpTo);
      answeredUpTo = seen.stdout.length;
      await type(keys);
    },
    async [Symbol.asyncDispose]() {
      if (!ended) child.kill("SIGKILL");
      await done;
    },
  };
}

/** A temporary folder with these files, where an object stands for its JSON. */
export async function folderWith(files = {}) {
  const path = await Deno.realPath(await Deno.makeTempDir());
  async function write(name, content) {
    await Deno.mkdir(dirname(join(path, name)), { recursive: true });
    if (content instanceof Uint8Array) return Deno.writeFile(join(path, name), content);
    await Deno.writeTextFile(
      join(path, name),
      typeof content === "string" ? content : JSON.stringify(content, null, 2),
    );
  }
  for (const [name, content] of Object.entries(files)) await write(name, content);
  const exec = (command, args, options = {}) => spawn(command, args, { cwd: path, ...options });
  const start = (args, options) => exec(Deno.execPath(), [...CLI, ...args], options);
  return {
    path,
    write,
    exec,
    start,
    run: (args, options) =>
      ["serve", "mcp"].includes(args[0]) && !args.includes("--help")
        ? start(args, options).done
        : runHere(args, path, options),
    /** On a pseudo-terminal, where both streams arrive as `stdout`. */
    atTerminal(args, env, pipe = "") {
      const line = [Deno.execPath(), ...CLI, ...args].map((word) => `'${word}'`).join(" ");
      const options = { stdin: "open", env: { TERM: "xterm", SHELL: "/bin/sh", ...env } };
      return exec("script", ["-qec", `stty cols 200 rows 50; exec ${line} ${pipe}`, "/dev/null"], options);
    },
    read: (name) => Deno.readTextFile(join(path, name)),
    list: (name = ".") => [...Deno.readDirSync(join(path, name))].map((entry) => entry.name).sort(),
    [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }),
  };
}

export function folderFor(agent, files) {
  return folderWith({ "mcp.json": { agents: { demo: { card: agent.url } } }, ...files });
}

/** Asserts a failure that says these things on standard error, with no stack trace. */
export function assertFails({ code, stderr }, expected, ...texts) {
  assertEquals(code, expected, stderr);
  for (const text of texts) assertStringIncludes(stderr, text);
  assert(!/^\s+at .*file:/m.test(stderr), stderr);
}

export function assertPrints({ code, stdout, stderr }, expected) {
  assertEquals([code, stdout], [0, expected], stderr);
}

export function assertHas(text, ...pieces) {
  for (const piece of pieces) assertStringIncludes(text, piece);
}
