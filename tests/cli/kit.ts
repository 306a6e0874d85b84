// Runs the command in a folder of its own: in this process, or in another for real signals, terminals and stdio.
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

/** What a run prints. `run` passes its output to `add`, and then gives the exit code. */
function transcript(run) {
  const seen = { stdout: "", stderr: "" };
  let changed = Promise.withResolvers();
  const log = { seen, hasEnded: false };
  function add(name, text) {
    seen[name] += text;
    changed.resolve();
    changed = Promise.withResolvers();
  }
  log.done = run(add).then((code) => {
    log.hasEnded = true;
    changed.resolve();
    return { code, ...seen };
  });
  /** Resolves with the first match on either stream. */
  log.until = async (pattern, from = 0) => {
    const timeout = AbortSignal.timeout(WAIT_MS);
    timeout.onabort = () => changed.resolve();
    while (true) {
      const match = pattern.exec(seen.stdout.slice(from)) ?? pattern.exec(seen.stderr);
      if (match) return match;
      if (log.hasEnded || timeout.aborted) {
        throw new Error(`It did not print ${pattern}:\n${seen.stdout}\n${seen.stderr}`);
      }
      await changed.promise;
    }
  };
  return log;
}

/** `terminal` makes both outputs claim to be one, which takes no escape codes. */
function startHere(args, { cwd, env: more, stdin = "", terminal = false }) {
  const env = { XDG_CONFIG_HOME: join(cwd, ".config"), TERM: "dumb", ...more };
  const input = Readable.from([Buffer.from(stdin)]);
  const signals = new EventEmitter();
  const log = transcript((add) => {
    const sink = (name) => ({ isTerminal: terminal, columns: () => 200, write: (text) => add(name, text) });
    return main(args, {
      program: "callcard",
      cwd,
      env: (name) => env[name] ?? ENV[name],
      setEnv: (name, value) => void (env[name] = value),
      stdin: () => input,
      inputIsTerminal: false,
      stdout: sink("stdout"),
      stderr: sink("stderr"),
      signals,
    });
  });
  function kill(signal) {
    signals.emit(signal);
    // A second signal would end this process.
    signals.removeAllListeners();
    return log.done;
  }
  return { done: log.done, until: log.until, kill, [Symbol.asyncDispose]: () => kill("SIGTERM") };
}

function spawn(command, args, { cwd, env, stdin }) {
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" };
  const child = new Deno.Command(command, { args, cwd, clearEnv: true, env: { ...ENV, ...env }, ...pipes }).spawn();
  const input = child.stdin.getWriter();
  const type = (data) => input.write(typeof data === "string" ? new TextEncoder().encode(data) : data).catch(() => {});
  if (stdin !== "open") type(stdin ?? "").then(() => input.close()).catch(() => {});

  const readers = { stdout: child.stdout.getReader(), stderr: child.stderr.getReader() };
  const log = transcript(async (add) => {
    await Promise.all(
      Object.entries(readers).map(async ([name, reader]) => {
        const decoder = new TextDecoder();
        for (let step; !(step = await reader.read()).done;) add(name, decoder.decode(step.value, { stream: true }));
      }),
    );
    return (await child.status).code;
  });
  let answeredUpTo = 0;
  return {
    done: log.done,
    until: log.until,
    type,
    endInput: () => input.close(),
    kill: (signal) => child.kill(signal),
    closeOutput: () => readers.stdout.cancel(),
    /** Waits for a prompt that is later than the last answer, and types. */
    async answer(prompt, keys) {
      await log.until(prompt, answeredUpTo);
      answeredUpTo = log.seen.stdout.length;
      await type(keys);
    },
    async [Symbol.asyncDispose]() {
      if (!log.hasEnded) child.kill("SIGKILL");
      await log.done;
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
  const start = (args, options) => startHere(args, { cwd: path, ...options });
  return {
    path,
    write,
    exec,
    start,
    /** In a process of its own. */
    spawn: (args, options) => exec(Deno.execPath(), [...CLI, ...args], options),
    run: (args, options) => start(args, options).done,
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
