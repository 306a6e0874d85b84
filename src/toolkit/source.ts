import { CallcardError, messageOf } from "../lib/errors.ts";
import { RemoteError } from "../client/errors.ts";
import type { Tool } from "../tool/tool.ts";
import type { SourceStatus } from "./toolkit.ts";

/** The result of loading a source. */
export interface Loaded {
  tools: Tool[];
  problems?: string[];
  instructions?: string;
  /** Whether a temporary failure may have left some tools out. */
  incomplete?: boolean;
  close?(): Promise<void>;
}

/** How to load a source: an agent, an MCP server, or the row for the config's own problems. */
export interface SourceSpec {
  id?: string;
  kind: SourceStatus["source"];
  /** Its state before it is loaded, and for good if it has no `load`. */
  state: SourceStatus["state"];
  /** Its mistakes in the config, or why it has no `load`. */
  problems: string[];
  /** Its card's URL as configured, or the server's name. Tools whose names collide get a suffix from it. */
  seed: string;
  /** The same for two entries that would load the same thing. */
  identity?: string;
  load?(signal: AbortSignal): Promise<Loaded>;
}

/** An agent or MCP server in a toolkit, with the tools and problems from its latest load. */
export class Source {
  readonly spec: SourceSpec;
  state: SourceStatus["state"];
  /** Whether its first load is over. Until then it has no row in `status()`. */
  settled = false;
  /** Whether its latest load failed for lack of a login. */
  needsLogin = false;
  #loaded: Loaded = { tools: [] };
  #loading?: { done: Promise<void>; controller: AbortController };

  constructor(spec: SourceSpec) {
    this.spec = spec;
    this.state = spec.state;
  }

  get tools(): Tool[] {
    return this.#loaded.tools;
  }

  get instructions(): string | undefined {
    return this.#loaded.instructions;
  }

  get problems(): string[] {
    return [...this.spec.problems, ...this.#loaded.problems ?? []];
  }

  /** Loads it, or waits for the load under way. Never rejects. The old tools stay until the new ones replace them. */
  load(): Promise<void> {
    if (!this.#loading) {
      const controller = new AbortController();
      const done = this.#load(controller.signal).finally(() => {
        this.#loading = undefined;
        this.settled = true;
      });
      this.#loading = { controller, done };
    }
    return this.#loading.done;
  }

  async #load(signal: AbortSignal): Promise<void> {
    if (!this.spec.load) return;
    try {
      const loaded = await this.spec.load(signal);
      const keepsTools = loaded.incomplete && this.tools.length > 0;
      this.#loaded = keepsTools ? { ...loaded, tools: this.tools } : loaded;
      this.state = "ready";
      this.needsLogin = false;
    } catch (error) {
      if (signal.aborted) return;
      // Keeps the tools through a temporary failure, such as a restart, since a model in mid-conversation may call them.
      const keepsTools = error instanceof RemoteError && error.retryable && this.tools.length > 0;
      this.#loaded = keepsTools
        ? { tools: this.tools, problems: [`${error.message}; its tools are kept from the last card that loaded`] }
        : { tools: [], problems: [messageOf(error)] };
      this.state = "failed";
      this.needsLogin = error instanceof CallcardError && error.code === "LOGIN_REQUIRED";
    }
  }

  async close(): Promise<void> {
    this.#loading?.controller.abort();
    // A connection may still arrive, and must not be left open.
    await this.#loading?.done;
    await this.#loaded.close?.();
  }
}
