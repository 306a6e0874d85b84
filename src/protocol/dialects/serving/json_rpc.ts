import type { CallcardError } from "../../../lib/errors.ts";
import { isObject, type JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";
import type { TaskEvent } from "../../event.ts";
import type { Call, Operation } from "../../operations.ts";
import { V03_METHODS } from "../v03.ts";
import { V1_METHODS } from "../v1.ts";
import { dialectOf, needsVersionHeader, TOOLNEXUS, V1, writeResult } from "./dialect.ts";
import type { CallResult, Exchange, ServedDialect } from "./exchange.ts";
import { failureOf } from "./failure.ts";
import { MAX_ID_LENGTH, optionalStruct } from "./fields.ts";
import { v03Call, v1Call } from "./params.ts";

/** The methods of A2A 0.1 that later versions renamed. */
const V01_METHODS: Partial<Record<Operation, string>> = {
  send: "tasks/send",
  stream: "tasks/sendSubscribe",
  createPush: "tasks/pushNotification/set",
  getPush: "tasks/pushNotification/get",
};

function operationOf(methods: Partial<Record<Operation, string>>, method: string): Operation | undefined {
  for (const op in methods) if (methods[op as Operation] === method) return op as Operation;
}

/** A JSON-RPC request in any dialect. `version` is its `A2A-Version`. */
export class JsonRpcExchange implements Exchange {
  dialect: ServedDialect = V1;
  readonly #version: string | null;
  #id: string | number | null = null;

  constructor(version: string | null) {
    this.#version = version;
  }

  read(body: unknown): Call {
    if (body === undefined) throw new ProtocolError("PARSE_ERROR", "The request has no body");
    if (!isObject(body)) throw invalidRequest("it must be one JSON object, not a batch");
    const { id = null, method } = body;
    if (id !== null && typeof id !== "string" && typeof id !== "number") {
      throw invalidRequest('"id" must be a string or a number');
    }
    // It is repeated in every event of a stream.
    if (String(id).length > MAX_ID_LENGTH) {
      throw invalidRequest(`"id" must be at most ${MAX_ID_LENGTH} characters long`);
    }
    this.#id = id;
    if (body.jsonrpc !== "2.0") throw invalidRequest('"jsonrpc" must be "2.0"');
    if (typeof method !== "string") throw invalidRequest('"method" must be a string');
    this.dialect = dialectOf(this.#version);
    const modern = this.dialect === V1;
    const op = operationOf(modern ? V1_METHODS : V03_METHODS, method) ?? this.#otherDialect(method, body);
    const params = optionalStruct(body.params, "params") ?? {};
    return modern ? v1Call(op, params) : v03Call(op, params);
  }

  /** toolnexus sends two of 1.0's method names with 0.3 messages and no version. Any other mix is a mistake. */
  #otherDialect(method: string, body: JsonObject): Operation {
    const op = operationOf(V1_METHODS, method);
    if (!op) {
      const hint = this.#methodHint(method);
      throw new ProtocolError("METHOD_NOT_FOUND", `Unknown method ${JSON.stringify(method.slice(0, 100))}${hint}`);
    }
    const role = isObject(body.params) && isObject(body.params.message) && body.params.message.role;
    if (this.#version || !(op === "getTask" || (op === "send" && role !== "ROLE_USER"))) throw needsVersionHeader();
    this.dialect = TOOLNEXUS;
    return op;
  }

  /** What to change, if a method belongs to another version of A2A. */
  #methodHint(method: string): string {
    if (operationOf(V03_METHODS, method)) return ": it is from A2A 0.3, so leave out the A2A-Version header";
    const op = operationOf(V01_METHODS, method);
    if (!op) return "";
    const current = (this.dialect === V1 ? V1_METHODS : V03_METHODS)[op];
    const message = op === "send" || op === "stream" ? ', with a "messageId" in the message and no task id' : "";
    return `: it is from A2A 0.1, so upgrade the client, or call "${current}"${message}`;
  }

  write(result: CallResult | TaskEvent): string {
    return JSON.stringify({ jsonrpc: "2.0", id: this.#id, result: writeResult(this.dialect, result) });
  }

  error(error: CallcardError): { status: number; body: string } {
    const { rpcCode: code, rpcStatus: status, details } = failureOf(error);
    const data = this.dialect === V1 ? details : undefined;
    return {
      status,
      body: JSON.stringify({ jsonrpc: "2.0", id: this.#id, error: { code, message: error.message, data } }),
    };
  }
}

function invalidRequest(reason: string): ProtocolError {
  return new ProtocolError("INVALID_REQUEST", `Invalid JSON-RPC request: ${reason}`);
}
