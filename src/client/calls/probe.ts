import type { Connection, RequestOptions } from "./connect.ts";
import { codeOf, RemoteError } from "../errors.ts";
import type { Agent } from "../../config/agent.ts";
import { CallcardError } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { isV01Card } from "../../protocol/dialects/calling/v01.ts";
import { ProtocolError } from "../../protocol/errors.ts";

const PROBE_MS = 10_000;
const NO_SUCH_TASK = /\btask\b.{0,100}(not found|does not exist)|(no such|unknown) task|TaskNotFound/i;
const BAD_CREDENTIALS =
  /unauthori[sz]ed|unauthenticated|authenticat|forbidden|permission|credential|api.?key|\btoken\b/i;
/** Statuses that a call would get too: the credentials or the address are wrong, or nothing is behind the gateway. */
const FATAL_STATUSES = [401, 403, 404, 405, 407, 410, 502, 503, 504];

export interface Proof {
  verdict: "works" | "unproven";
  proof: string;
}

const PROVEN: Proof = { verdict: "works", proof: "it accepted a read, which starts no task" };

function unproven(why: string): Proof {
  return { verdict: "unproven", proof: `${why}; only a call can show whether it works` };
}

/** Whether the endpoint refused the request in a way that says nothing about other requests. */
function refusesOnlyThis(error: unknown): boolean {
  if (error instanceof ProtocolError) return !/^(VERSION|EXTENSION)_/.test(error.code);
  if (!(error instanceof RemoteError) || error.status === undefined) return false;
  return ["HTTP_ERROR", "BUSY"].includes(error.code) && !FATAL_STATUSES.includes(error.status);
}

/**
 * Reads a task that cannot exist. To say so, an agent must be at the endpoint, understand the dialect and accept the
 * credentials.
 */
async function readMissingTask(connection: Connection, options: RequestOptions): Promise<Proof> {
  try {
    await connection.getTask(crypto.randomUUID(), options);
    return PROVEN;
  } catch (error) {
    const code = codeOf(error);
    // The agent's own words. The whole message would also hold names that the user chose.
    const said = error instanceof CallcardError ? error.answered ?? "" : "";
    const isCrash = error instanceof ProtocolError || code === "HTTP_ERROR";
    // Some servers let their own "not found" escape as an internal error.
    if (code === "TASK_NOT_FOUND" || (isCrash && NO_SUCH_TASK.test(said))) return PROVEN;
    if (!refusesOnlyThis(error) || BAD_CREDENTIALS.test(said)) throw error;
    if (connection.binding === "HTTP+JSON" && code === "METHOD_NOT_FOUND") {
      // A bare 404 may mean a missing task or a wrong path. Listing tasks fails only if the path is wrong.
      return await connection.listTasks({ pageSize: 1 }, options).then(() => PROVEN, () => Promise.reject(error));
    }
    return unproven(`the endpoint answered ${said} where "task not found" was due`);
  }
}

/**
 * An A2A 0.1 agent passes the read of a task as a 0.3 agent does, but cannot be called. Its card shows its age, and it
 * has no method for reading a push config.
 */
async function maySpeakOnlyV01(connection: Connection, options: RequestOptions): Promise<boolean> {
  const { dialect, binding, card } = connection;
  if (dialect !== "0.3" || binding !== "JSONRPC" || !isV01Card(card)) return false;
  const id = crypto.randomUUID();
  const code = await connection.getPushConfig(id, id, options).then(() => undefined, codeOf);
  return code === "METHOD_NOT_FOUND" || code === "INVALID_REQUEST";
}

/** A card lists the ways in which a caller may authenticate. An empty one lets anyone call. */
function requiresCredentials({ json }: AgentCard): boolean {
  const ways = [json.securityRequirements ?? json.security].flat().filter(isObject);
  return ways.length > 0 && ways.every((way) => Object.keys(way.schemes ?? way).length > 0);
}

/** Learns whether an agent can be called, without starting a task. Rejects if its answers show that a call would fail. */
export async function probe(
  connection: Connection,
  agent: Agent,
  signal: AbortSignal,
  isLoggedIn: boolean,
): Promise<Proof> {
  const options = { timeout: Math.min(agent.timeout ?? PROBE_MS, PROBE_MS), signal };
  const proof = await readMissingTask(connection, options);
  if (proof.verdict !== "works") return proof;
  if (await maySpeakOnlyV01(connection, options)) {
    return unproven("it accepted a read, but it may speak only A2A 0.1, which Callcard cannot call");
  }
  const hasCredentials = isLoggedIn || agent.oauth || agent.tokenCommand || Object.keys(agent.headers ?? {}).length;
  if (requiresCredentials(connection.card) && !hasCredentials) {
    return unproven('it accepted a read, but its card asks for credentials, and the entry has no "headers" or "oauth"');
  }
  return proof;
}
