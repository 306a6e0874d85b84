import {
  deserializeMessage,
  isJSONRPCResponse,
  type JSONRPCMessage,
  ProtocolError,
  serializeMessage,
} from "@modelcontextprotocol/client";
import { settlesWithin } from "../../lib/notifier.ts";
import type { McpStdioServer } from "../../config/mcp_server.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import {
  type Child,
  inheritedVariables,
  isFolder,
  isWindows,
  type Program,
  signalTree,
  startChild,
} from "../../platform/mcp_stdio.ts";
import { expandHome } from "../../platform/env.ts";
import { loadSpawn } from "../../platform/run_program.ts";
import { exactLines, exactResult } from "../exact_lines.ts";
import type { Connect, McpTransport } from "./client.ts";
import { failedAnswer, MAX_MESSAGE_BYTES, McpError, notUtf8, tooLarge } from "./errors.ts";
import type { Secrets } from "../../http/secrets.ts";

/** How long a child gets to end after its input is closed, and again after SIGTERM. */
const GRACE_MS = 1000;
const UNSUPPORTED_PROTOCOL_VERSION = -32022;
/** Far more is kept than is shown, so that a secret which the cut has split is never among what is shown. */
const KEPT_CHARS = 65_536;
const SHOWN_CHARS = 1000;
const PASSWORD_IN_URL = /^(?:\w+:\/\/)?[^:/]+:([^/].*)@/;
// deno-lint-ignore no-control-regex
const TERMINAL_CODES = /\x1b\[[\d;]*[a-zA-Z]|(?![\n\t])\p{Cc}/gu;

/** `initialize` comes first, since some servers exit on any other opening message. */
export function overStdio(server: McpStdioServer, secrets: Secrets): Connect {
  return (open) =>
    open(new ChildTransport(server, secrets), "legacy").catch((error) => {
      if (!(error instanceof ProtocolError) || error.code !== UNSUPPORTED_PROTOCOL_VERSION) throw error;
      return open(new ChildTransport(server, secrets), "auto");
    });
}

/**
 * MCP's stdio transport, on the official framing. The official transport signals only the process that it started, which
 * leaves the server behind a launcher running, hides the exit code, and cannot be in a bundle for a Worker.
 */
class ChildTransport implements McpTransport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  failure?: CallcardError;
  readonly #server: McpStdioServer;
  readonly #secrets: Secrets;
  #child: Child | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #drained: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;
  #stderr = "";
  /** What it printed before its first message, such as its usage. */
  #stdout: string | undefined = "";

  constructor(server: McpStdioServer, secrets: Secrets) {
    this.#server = server;
    this.#secrets = secrets;
  }

  async start(): Promise<void> {
    const spawn = loadSpawn();
    await this.#secrets.load(this.#server);
    // Closed while its secrets were on their way, so that nothing would ever stop the program.
    if (this.#closed) throw new McpError("MCP_DISCONNECTED", "the connection was closed");
    const program = this.#program();
    try {
      const child = startChild(spawn, program);
      if (child.pid !== undefined) this.#attach(child, program);
      await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject));
    } catch (error) {
      throw error instanceof CallcardError ? error : this.#notStarted(error, program);
    }
  }

  send(message: JSONRPCMessage): Promise<void> {
    // A write fails only when the child is gone, and its exit tells more than the broken pipe.
    this.#child?.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  close(): Promise<void> {
    this.#closed ??= this.#end();
    return this.#closed;
  }

  /** The end of the child's standard error or, if that is empty, of what it printed in place of MCP messages. */
  outputTail(): string {
    const [stream, output] = this.#stderr.trim() ? ["error", this.#stderr] : ["output", this.#stdout ?? ""];
    const text = this.#secrets.inErrors.redact(output.replace(TERMINAL_CODES, "")).trim();
    return text && `; its standard ${stream} ends with:\n${text.slice(-SHOWN_CHARS)}`;
  }

  #program(): Program {
    const { command, args = [], env = {}, cwd } = this.#server;
    const secrets = this.#secrets;
    const expandPath = (path: string, where: string, option?: string): string =>
      expandHome(secrets.expand(path, where, option), secrets.env, where);
    const own = Object.entries(env).map(([name, value]) => [name, secrets.expand(value, `env "${name}"`, name)]);
    const inherited = inheritedVariables(Object.keys(env));
    // A proxy's URL may hold a password, and a program that cannot reach it prints the URL.
    for (const value of Object.values(inherited)) {
      const [, password = ""] = PASSWORD_IN_URL.exec(value) ?? [];
      for (const redactor of [secrets.inErrors, secrets.inAnswers]) redactor.hide(`:${password}@`, 3, ":[redacted]@");
    }
    return {
      command: expandPath(command, '"command"'),
      args: args.map((arg, index) => expandPath(arg, '"args"', optionFor(args, index))),
      env: { ...inherited, ...Object.fromEntries(own) },
      cwd: cwd && expandPath(cwd, '"cwd"'),
    };
  }

  #attach(child: Child, program: Program): void {
    this.#child = child;
    this.#drained = new Promise((resolve) => child.on("close", resolve));
    this.#exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
    void this.#exited.then(() => this.close());
    // On Windows, a command that is not found shows only once the shell has ended.
    child.on("error", (error) => this.failure ??= this.#notStarted(error, program));
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_CHARS);
    });
    // Only the request that it answers fails. A line of a log may be in any encoding.
    const onGarbled = (json: unknown): void => {
      if (isJSONRPCResponse(json) && json.id !== undefined) this.onmessage?.(failedAnswer(json.id, notUtf8()));
    };
    const linesOf = exactLines({ exact: exactResult, onGarbled, maxBytes: MAX_MESSAGE_BYTES, tooLarge });
    child.stdout.on("data", (chunk) => {
      if (this.failure) return;
      if (this.#stdout !== undefined) this.#stdout = (this.#stdout + chunk).slice(-KEPT_CHARS);
      try {
        for (const line of linesOf(chunk).split("\n")) if (line) this.#deliver(line);
      } catch {
        this.failure = tooLarge();
        void this.close();
      }
    });
  }

  #deliver(line: string): void {
    try {
      const message = deserializeMessage(line);
      this.#stdout = undefined;
      this.onmessage?.(message);
    } catch {
      // A line that is not a message, such as a log entry.
    }
  }

  async #end(): Promise<void> {
    const child = this.#child;
    if (child) {
      const ending = child.signalCode ?? (child.exitCode === null ? undefined : `code ${child.exitCode}`);
      child.stdin.end();
      await settlesWithin(this.#exited, GRACE_MS);
      // Even after the child has exited, since what it started may not have.
      signalTree(child, "SIGTERM");
      await settlesWithin(this.#drained, GRACE_MS);
      signalTree(child, "SIGKILL");
      await this.#exited;
      await settlesWithin(this.#drained, GRACE_MS);
      child.stdout.destroy();
      child.stderr.destroy();
      if (ending) {
        const command = JSON.stringify(this.#server.command);
        this.failure ??= new McpError("MCP_EXITED", `command ${command} exited with ${ending}${this.outputTail()}`);
      }
    }
    this.onclose?.();
  }

  #notStarted(error: unknown, { command, cwd }: Program): McpError {
    const { name, code } = error as { name?: string; code?: string };
    const what = `command ${JSON.stringify(this.#server.command)}`;
    const fail = (why: string): McpError => new McpError("MCP_START_FAILED", `${what} ${why}`);
    if (name === "NotCapable") return fail(`cannot be started: ${messageOf(error)}`);
    if (cwd && !isFolder(cwd)) return fail(`cannot start in ${JSON.stringify(this.#server.cwd)}: no such folder`);
    if (code === "EACCES") return fail("is not executable");
    if (code !== "ENOENT") return fail(`cannot be started: ${code ?? messageOf(error)}`);
    const fix = /\s/.test(command)
      ? '"command" is the program alone, and its arguments go in "args"'
      : isWindows() && !/\.exe$/i.test(command)
      ? 'install it, or start it with "command": "cmd" and "args": ["/c", …]'
      : "install it, or give its full path";
    return new McpError("MCP_COMMAND_NOT_FOUND", `${what} was not found; ${fix}`);
  }
}

/** The option, such as `--api-key`, for which an argument takes a value from the environment. */
function optionFor(args: string[], index: number): string | undefined {
  return args[index - 1]?.startsWith("--") && args[index].includes("$") ? args[index - 1] : undefined;
}
