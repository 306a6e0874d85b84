// What outlasts one request: the calls that are running, and each client's conversation.
import {
  type ElicitRequestFormParams,
  isInitializeRequest,
  type RequestId,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { Refusal } from "../../server/refusal.ts";
import { Kept, Room } from "../../stores/room.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import type { Caller, Conversation, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { OpenForm, OpenForms, showsForms } from "./form.ts";

const SESSION_ID = /^[\da-f-]{36}$/;
const TICKET = /^(.+)~([\da-f-]{36})$/s;
const TASK_ARGUMENTS = ["replyTo", "waitFor"];

/** Holds up to `max` values. Room is made as in the memory store, at the cost of the owner who holds the most. */
class SharedRoom<Value> {
  readonly #max: number;
  readonly #entries = new Map<string, Kept<Value>>();
  readonly #room: Room<Kept<Value>>;

  constructor(max: number) {
    this.#max = max;
    this.#room = new Room({ size: max, bytes: Infinity });
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.record;
  }

  /** Makes it its owner's newest. Those that are not `isInUse` go first. */
  keep(key: string, value: Value, owner: string, isInUse: boolean): void {
    const kept = this.#entries.get(key) ?? new Kept(key, value);
    this.#entries.set(key, kept);
    this.#room.add(kept, owner, isInUse ? "waiting" : "finished", 0);
    if (this.#entries.size <= this.#max) return;
    const dropped = this.#room.nextToDrop(this.#entries.size, kept) ?? kept;
    this.#room.remove(dropped);
    this.#entries.delete(dropped.key);
  }
}

/** The tool calls that are running, so that they can be stopped, and their remote tasks' cancels be waited for. */
export class RunningCalls {
  readonly #calls = new Map<Promise<unknown>, { id: RequestId; stop(): void }>();

  get size(): number {
    return this.#calls.size;
  }

  add(id: RequestId, work: Promise<unknown>, stop: () => void): void {
    const forget = (): void => void this.#calls.delete(work);
    this.#calls.set(work, { id, stop });
    work.then(forget, forget);
  }

  cancel(id: unknown): void {
    for (const call of this.#calls.values()) if (call.id === id) call.stop();
  }

  async stop(): Promise<void> {
    for (const { stop } of this.#calls.values()) stop();
    await Promise.allSettled(this.#calls.keys());
  }
}

/**
 * The state that a client's HTTP requests share. A cancellation or a form's reply arrives in a request of its own. On
 * Workers one request may not touch another's streams or signals, so it only resolves a promise that the other awaits.
 */
class ServerSession {
  readonly conversation: Conversation = {};
  /** Whether the client said, on opening the session, that it shows forms. */
  showsForms = false;
  ended = false;
  hasCalled = false;
  readonly calls = new RunningCalls();
  /** By the id of the request that showed each. */
  readonly #forms = new OpenForms();

  /** Called with each message from the client. Passes a cancellation or a form's reply to the call that it is for. */
  receive(message: unknown): void {
    if (!isObject(message)) return;
    if (message.method === undefined) this.#forms.take(message.id)?.close(message.result);
    else if (message.method === "notifications/cancelled" && isObject(message.params)) {
      this.calls.cancel(message.params.requestId);
    }
  }

  async showForm(params: ElicitRequestFormParams, { mcpReq }: ServerContext, server: Server): Promise<OpenForm> {
    const id = crypto.randomUUID();
    const form = new OpenForm();
    this.#forms.add(id, form);
    const request = { jsonrpc: "2.0" as const, id, method: "elicitation/create", params };
    await server.transport?.send(request, { relatedRequestId: mcpReq.id }).catch(() => form.close());
    return form;
  }

  end(): void {
    this.ended = true;
    void this.calls.stop();
  }
}

/** Finds the session that a request belongs to. The caller is part of every key, so none can reach another's. */
export class ServerSessions {
  readonly #sessions: SharedRoom<ServerSession>;

  constructor(max: number) {
    this.#sessions = new SharedRoom(max);
  }

  /** Starts a session if the message asks for one, and gives its id. */
  open(caller: Caller | undefined, message: unknown): string | undefined {
    if (!isInitializeRequest(message)) return undefined;
    const id = crypto.randomUUID();
    this.#get(caller, id).showsForms = showsForms(message.params.capabilities);
    return id;
  }

  /** The session of this id or, where there is no id, the caller's own. An anonymous request may have none. */
  find(caller: Caller | undefined, id: string | null, isCall = false): ServerSession | undefined {
    if (id === null) return caller && this.#get(caller, "", isCall);
    // An unknown id starts afresh and is not refused: it may come from before a restart or from another instance, and
    // most clients never open a second session.
    const session = SESSION_ID.test(id) ? this.#get(caller, id, isCall) : undefined;
    if (!session || session.ended) throw new Refusal("SESSION_NOT_FOUND", "No such session: initialize a new one");
    return session;
  }

  #get(caller: Caller | undefined, id: string, isCall = false): ServerSession {
    const key = `${id} ${caller?.id ?? ""}`;
    const session = this.#sessions.get(key) ?? new ServerSession();
    session.hasCalled ||= isCall;
    this.#sessions.keep(key, session, caller?.id ?? "", session.hasCalled);
    return session;
  }
}

/**
 * Conversations for callers who have neither a name nor a session. Each call starts one. An agent's task ids may be
 * guessable, so a caller who has to come back gets a ticket in place of the id: `<task id>~<the conversation's key>`.
 */
export class Tickets {
  readonly #toolkit: Toolkit;
  readonly #conversations: SharedRoom<Conversation>;

  constructor(toolkit: Toolkit, max: number) {
    this.#toolkit = toolkit;
    this.#conversations = new SharedRoom(max);
  }

  async execute(name: string, given: JsonObject, ctx: ToolContext): Promise<ToolResult> {
    // Behind `call_tool`, the ticket is among the inner tool's arguments.
    const target = this.#toolkit.get(name)?.target?.(given) ?? { name, args: given };
    const redeemed = this.#redeem(target.args);
    const key = redeemed?.key ?? crypto.randomUUID();
    const conversation = redeemed?.conversation ?? {};
    const call = redeemed ? { name: target.name, args: redeemed.args } : { name, args: given };
    const hosted: HostedContext = { ...ctx, conversation, taskIdSuffix: `~${key}` };
    const result = await this.#toolkit.execute(call.name, call.args, hosted);
    if (result.metadata?.taskId && result.metadata.next) this.#conversations.keep(key, conversation, "", true);
    return result;
  }

  /** Finds a ticket that was given out among the arguments, and puts the task's id in its place. */
  #redeem(args: JsonObject): { args: JsonObject; key: string; conversation: Conversation } | undefined {
    for (const argument of TASK_ARGUMENTS) {
      const value = args[argument];
      const [, taskId, key] = typeof value === "string" && TICKET.exec(value) || [];
      const conversation = key && this.#conversations.get(key);
      if (conversation) return { args: { ...args, [argument]: taskId }, key, conversation };
    }
  }
}
