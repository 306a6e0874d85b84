// A bare A2A 1.0 client, which shows the tests exactly what was sent.
import { readerOf } from "../../src/http/body.ts";
import { splitEvents } from "../../src/http/sse.ts";

export function message(skillId, text, fields = {}) {
  return { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], metadata: { skillId }, ...fields };
}

export function stateOf({ status }) {
  return status.state.replace("TASK_STATE_", "").toLowerCase();
}

export function textOf({ artifacts = [] }) {
  return artifacts.flatMap(({ parts }) => parts).map(({ text }) => text).join("");
}

/** The text of a stream's events. */
export function streamed(events) {
  return events.map(({ task, artifactUpdate }) =>
    textOf(task ?? { artifacts: [artifactUpdate?.artifact ?? []].flat() })
  )
    .join("");
}

export function callerAt(url, token) {
  const post = (method, params) =>
    fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", "a2a-version": "1.0", authorization: `Bearer ${token}` },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });

  async function call(method, params) {
    const { result, error } = await (await post(method, params)).json();
    if (error) throw new Error(`${error.data?.[0].reason}: ${error.message}`);
    return result;
  }

  /** Resolves at the first event. `all()` reads on to the end; an error is the last of the events. */
  async function open(method, params) {
    const leaving = new AbortController();
    const reader = readerOf((await post(method, params)).body, leaving.signal);
    const split = splitEvents(Infinity);
    const events = [];
    async function read() {
      for (const known = events.length; events.length === known;) {
        const chunk = await reader.read();
        for (const { result, error } of split(chunk).map(({ data }) => JSON.parse(data))) {
          events.push(result ?? { error });
        }
        if (!chunk) return false;
      }
      return true;
    }
    async function all() {
      while (await read());
      return events;
    }
    await read();
    return { task: events[0].task, events, read, all, leave: () => leaving.abort() };
  }

  const send = async (message, configuration) => (await call("SendMessage", { message, configuration })).task;
  return {
    url,
    post,
    call,
    send,
    as: (other) => callerAt(url, other),
    start: (message, configuration) => send(message, { returnImmediately: true, ...configuration }),
    get: (id) => call("GetTask", { id }),
    list: (params) => call("ListTasks", params),
    cancel: (id) => call("CancelTask", { id }),
    stream: (message) => open("SendStreamingMessage", { message }),
    subscribe: (id) => open("SubscribeToTask", { id }),
  };
}
