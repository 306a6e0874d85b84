import type { JsonObject } from "../../lib/json.ts";
import type { AgentCard } from "../../protocol/card.ts";
import type { Binding, Dialect } from "../../protocol/dialects/calling/wire.ts";
import type { SendResult, TaskEvent } from "../../protocol/event.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { ListTasksParams, PushConfig, PushConfigPage, TaskPage } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/task.ts";
import type { Trace } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";

/** What every operation takes. */
export interface RequestOptions {
  /** Ends the operation. A task goes on until it is canceled. */
  signal?: AbortSignal;
  /** Milliseconds for the whole operation, in place of the agent's `timeout`. 0 means no limit. */
  timeout?: number;
  /** Who the operation is made for. It is passed to the `credentials` option. */
  caller?: Caller;
  /** Records the operation under this place in a trace, such as `otel().trace()` or `task.trace`. */
  trace?: Trace;
}

/** Text, or a message whose `messageId` and `role` may be left out. */
export type MessageInput = string | (Partial<Message> & { parts: Part[] });

/** How an agent is to handle a message. */
export interface SendOptions extends RequestOptions {
  /** The media types that the caller can use. */
  acceptedOutputModes?: string[];
  /** How many of the task's latest messages to return. */
  historyLength?: number;
  /** A webhook for the task. */
  pushConfig?: PushConfig;
  /** Free-form extra data about the request. */
  metadata?: JsonObject;
}

/**
 * One agent's side of the protocol, the same in every dialect. It holds nothing open, so there is nothing to close.
 * What the agent refuses, or its dialect lacks, rejects with a `ProtocolError`.
 */
export interface Connection {
  /** The agent's public card. */
  readonly card: AgentCard;
  /** The dialect in use. It changes if a call shows that the card was wrong. */
  readonly dialect: Dialect;
  /** The binding in use. */
  readonly binding: Binding;
  /** Where calls go, for display: the card's endpoint without its query, or the config's URL as it was written. */
  readonly endpoint: string;
  /** Sends a message, at most once. Unless `blocking` is false, waits until its task is finished or waiting. */
  send(message: MessageInput, options?: SendOptions & { blocking?: boolean }): Promise<SendResult>;
  /**
   * Sends a message, at most once, and yields a direct reply, or the task and then its updates until it is finished or
   * waiting. Polls where the agent does not stream or the stream breaks.
   */
  stream(message: MessageInput, options?: SendOptions): AsyncIterable<TaskEvent>;
  /** Yields a task as it stands and then its updates, until it finishes or next asks a question. */
  subscribe(taskId: string, options?: RequestOptions): AsyncIterable<TaskEvent>;
  /** Reads a task, with up to `historyLength` of its latest messages. */
  getTask(taskId: string, options?: RequestOptions & { historyLength?: number }): Promise<Task>;
  /** Reads a page of the caller's tasks. Only 1.0 has this. */
  listTasks(params?: ListTasksParams, options?: RequestOptions): Promise<TaskPage>;
  /** Asks the agent to stop a task, and gives the task as it then stands. */
  cancel(taskId: string, options?: RequestOptions): Promise<Task>;
  /** Adds a webhook to a task. */
  createPushConfig(taskId: string, config: PushConfig, options?: RequestOptions): Promise<PushConfig>;
  /** Reads one of a task's webhooks. */
  getPushConfig(taskId: string, id: string, options?: RequestOptions): Promise<PushConfig>;
  /** Reads a page of a task's webhooks. */
  listPushConfigs(
    taskId: string,
    options?: RequestOptions & { pageSize?: number; pageToken?: string },
  ): Promise<PushConfigPage>;
  /** Removes a webhook from a task. */
  deletePushConfig(taskId: string, id: string, options?: RequestOptions): Promise<void>;
  /** Reads the fuller card that the agent keeps for callers with credentials. `verifyCard` sees it too. */
  extendedCard(options?: RequestOptions): Promise<AgentCard>;
}
