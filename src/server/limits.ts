import { ConfigError } from "../lib/errors.ts";
import { memoryDefault } from "../platform/memory.ts";

/** The server's limits. Each refusal names the one that was exceeded. */
export interface ServerLimits {
  /** A request's body. 10 MiB by default. */
  requestBytes: number;
  /** How deep a request's JSON may nest. 64 by default. */
  jsonDepth: number;
  /** Tasks running at once in this process; more get 429. 1,000 by default. */
  runningTasks: number;
  /** The memory that this process's running tasks hold in all. More get 429. 256 MiB by default, 24 on Workers. */
  runningBytes: number;
  /** What unfinished requests and unread replies hold in all. 256 MiB by default, 24 on Workers. */
  bufferBytes: number;
  /** One authenticated caller's tasks running at once in this process; more get 429. No limit by default. */
  runningTasksPerCaller: number;
  /** One authenticated caller's subscriptions open at once in this process; more get 429. No limit by default. */
  subscriptionsPerCaller: number;
  /** One turn of one task. 1 hour by default. */
  taskMs: number;
  /** The size of one turn's output with the task's steps, and separately of a task's messages. 32 MiB by default, 16 on Workers. */
  taskBytes: number;
  /** The model's history in one conversation; the oldest turns go first. 256 KiB by default. */
  historyBytes: number;
  /** Webhooks on one task. 10 by default. */
  webhooks: number;
  /** How many agents a request may have passed through, so that a loop of agents ends. 8 by default. */
  hops: number;
  /** How long a running task may go without a write from its process before it counts as interrupted. 15 s by default. */
  leaseMs: number;
  /** How long running tasks get to finish when the server stops. 10 s by default. */
  graceMs: number;
}

const DEFAULTS: ServerLimits = {
  requestBytes: 10 * 1024 * 1024,
  jsonDepth: 64,
  runningTasks: 1000,
  runningBytes: /* @__PURE__ */ memoryDefault({ usually: 256, onWorkers: 24 }),
  bufferBytes: /* @__PURE__ */ memoryDefault({ usually: 256, onWorkers: 24 }),
  runningTasksPerCaller: Infinity,
  subscriptionsPerCaller: Infinity,
  taskMs: 3_600_000,
  taskBytes: /* @__PURE__ */ memoryDefault({ usually: 32, onWorkers: 16 }),
  historyBytes: 256 * 1024,
  webhooks: 10,
  hops: 8,
  leaseMs: 15_000,
  graceMs: 10_000,
};

export function resolveLimits(given: Partial<ServerLimits> = {}): ServerLimits {
  const limits = { ...DEFAULTS };
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(DEFAULTS, name)) {
      throw invalidOption(`there is no "limits.${name}"; the limits are ${Object.keys(DEFAULTS).join(", ")}`);
    }
    const least = ["graceMs", "historyBytes", "hops"].includes(name) ? 0 : 1;
    if (typeof value !== "number" || !(value >= least) || (name === "leaseMs" && value === Infinity)) {
      throw invalidOption(`"limits.${name}" must be a number, ${least} or more`);
    }
    limits[name as keyof ServerLimits] = value;
  }
  return limits;
}

export function invalidOption(reason: string): ConfigError {
  return new ConfigError("INVALID_OPTION", `Cannot serve the agent: ${reason}`);
}
