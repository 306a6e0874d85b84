// The parameters of each call, as each dialect writes them.
import type { JsonObject } from "../../../lib/json.ts";
import type { Message } from "../../message.ts";
import type { Call, PushConfig, SendParams } from "../../operations.ts";
import { v03Message, v03Webhook } from "../v03.ts";
import { v1Message, v1State } from "../v1.ts";
import { toolnexusMessage } from "./toolnexus.ts";
import { v03RestMessage } from "./v03_rest.ts";
import type { Wire } from "./wire.ts";

function writeMessage({ dialect, binding }: Wire, message: Message): JsonObject {
  if (dialect === "1.0") return v1Message(message);
  if (binding === "HTTP+JSON") return v03RestMessage(message);
  return dialect === "0.3" ? v03Message(message) : toolnexusMessage(message);
}

function writeConfiguration({ dialect, binding }: Wire, params: SendParams): JsonObject {
  const { acceptedOutputModes, historyLength, pushConfig, blocking } = params;
  if (dialect === "1.0") {
    return { acceptedOutputModes, historyLength, taskPushNotificationConfig: pushConfig, returnImmediately: !blocking };
  }
  const pushKey = binding === "HTTP+JSON" ? "pushNotification" : "pushNotificationConfig";
  // FastA2A answers 500 to a configuration without this field. An empty list accepts every mode.
  const defaultModes = dialect === "0.3" && binding === "JSONRPC" ? [] : undefined;
  return {
    acceptedOutputModes: acceptedOutputModes ?? defaultModes,
    historyLength,
    [pushKey]: pushConfig && v03Webhook(pushConfig),
    blocking,
  };
}

function v03NewWebhook({ binding }: Wire, webhook: PushConfig): JsonObject {
  const { taskId, id } = webhook;
  const config = { pushNotificationConfig: v03Webhook(webhook) };
  return binding === "JSONRPC" ? { taskId, ...config } : { taskId, parent: `tasks/${taskId}`, configId: id, config };
}

/** Always a new object, which the caller may change. */
export function writeParams(wire: Wire, { op, params }: Call): JsonObject {
  if (op === "send" || op === "stream") {
    const { message, metadata } = params;
    return { message: writeMessage(wire, message), configuration: writeConfiguration(wire, params), metadata };
  }
  if (op === "listTasks") return { ...params, state: undefined, status: params.state && v1State(params.state) };
  if (wire.dialect === "1.0" || !("taskId" in params)) return { ...params };
  if (op === "createPush") return v03NewWebhook(wire, params);
  if (wire.binding === "HTTP+JSON") return { ...params };
  return { id: params.taskId, pushNotificationConfigId: "id" in params ? params.id : undefined };
}
