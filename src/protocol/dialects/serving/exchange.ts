import type { CallcardError } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import type { SendResult, TaskEvent } from "../../event.ts";
import type { Call, PushConfig, PushConfigPage, TaskPage } from "../../operations.ts";
import type { Task } from "../../task.ts";

/** What a server must know about its caller's dialect, in terms of behaviour. It is plain JSON. */
export interface DialectTraits {
  /** Stored with a webhook, so that it is called in the dialect that registered it. */
  dialect: string;
  /** The caller cannot read a direct reply. */
  needsTask: boolean;
  /** A subscription ends with the turn, and one to a finished task gives the task. Otherwise it ends with the task. */
  subscribesToTurn: boolean;
}

/** A dialect as a server speaks it. */
export interface ServedDialect {
  traits: DialectTraits;
  task(task: Task): unknown;
  /** A stream's event, or a send's result. */
  event(event: TaskEvent): unknown;
  pushConfig(config: PushConfig): unknown;
  /** The header that carries extensions, both ways. */
  extensionsHeader: string;
}

/** The answer to a call that does not stream. */
export type CallResult =
  | SendResult
  | { type: "found"; task: Task }
  | { type: "tasks"; page: TaskPage }
  | { type: "webhook"; config: PushConfig }
  | { type: "webhooks"; page: PushConfigPage }
  | { type: "deleted" }
  | { type: "card"; card: JsonObject };

/** One request, and how to answer it in its own dialect and binding. */
export interface Exchange {
  /** Checks the request and turns it into the model. `body` is `undefined` if it was empty. Throws `ProtocolError`. */
  read(body: unknown): Call;
  /** Known once `read` has returned. */
  readonly dialect: ServedDialect;
  /** The JSON text of an answer, or of one event of a stream. */
  write(result: CallResult | TaskEvent): string;
  error(error: CallcardError): { status: number; body: string };
}
