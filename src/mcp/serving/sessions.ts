import {
  type ElicitRequestFormParams,
  isInitializeRequest,
  type RequestId,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { isObject } from "../../lib/json.ts";
import { Refusal } from "../../server/refusal.ts";
import type { Caller, Conversation } from "../../tool/tool.ts";
import { LruMap } from "../../lib/lru_map.ts";
import { OpenForm, OpenForms } from "./open_form.ts";
import { showsForms } from "./question.ts";

const SESSION_ID = /^[\da-f-]{36}$/;

/**
 * The state that a client's HTTP requests share. A cancellation or a form's reply arrives in a request of its own. On
 * Workers one request may not touch another's streams or signals, so it only resolves a promise that the other awaits.
 */
export class ServerSession {
  readonly conversation: Conversation = {};
  /** Whether the client said, on opening the session, that it shows forms. */
  showsForms = false;
  ended = false;
  readonly #stops = new Map<RequestId, () => void>();
  /** By the id of the request that showed each. */
  readonly #forms = new OpenForms();

  /** Lets the client cancel a running request. */
  watch(id: RequestId, work: Promise<unknown>, stop: () => void): void {
    const forget = (): void => void this.#stops.delete(id);
    this.#stops.set(id, stop);
    work.then(forget, forget);
  }

  /** Called with each message from the client. Passes a cancellation or a form's reply to the call that it is for. */
  receive(message: unknown): void {
    if (!isObject(message)) return;
    if (message.method === undefined) this.#forms.take(message.id)?.close(message.result);
    else if (message.method === "notifications/cancelled" && isObject(message.params)) {
      this.#stops.get(message.params.requestId as RequestId)?.();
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
    for (const stop of this.#stops.values()) stop();
  }
}

/** Finds the session that a request belongs to. The caller is part of every key, so none can reach another's. */
export class ServerSessions {
  readonly #sessions: LruMap<ServerSession>;

  constructor(max: number) {
    this.#sessions = new LruMap(max);
  }

  /** Starts a session if the message asks for one, and gives its id. */
  open(caller: Caller | undefined, message: unknown): string | undefined {
    if (!isInitializeRequest(message)) return undefined;
    const id = crypto.randomUUID();
    this.#get(caller, id).showsForms = showsForms(message.params.capabilities);
    return id;
  }

  /** The session of this id or, where there is no id, the caller's own. An anonymous request may have none. */
  find(caller: Caller | undefined, id: string | null): ServerSession | undefined {
    if (id === null) return caller && this.#get(caller, "");
    // An unknown id starts afresh and is not refused: it may come from before a restart or from another instance, and
    // most clients never open a second session.
    const session = SESSION_ID.test(id) ? this.#get(caller, id) : undefined;
    if (!session || session.ended) throw new Refusal("SESSION_NOT_FOUND", "No such session: initialize a new one");
    return session;
  }

  #get(caller: Caller | undefined, id: string): ServerSession {
    const key = `${id} ${caller?.id ?? ""}`;
    const session = this.#sessions.get(key) ?? new ServerSession();
    this.#sessions.set(key, session);
    return session;
  }
}
