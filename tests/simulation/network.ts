import { sleep } from "./determinism.ts";

const reset = () => new TypeError("connection reset by peer");
const latency = () => sleep(1 + Math.floor(Math.random() * 5));

/** Passes a body on until `broken` aborts, or until `chunks` of it have gone. */
function carry(body, broken, chunks, sender) {
  const reader = body.getReader();
  const hangUp = () => reader.cancel().catch(() => {});
  return new ReadableStream({
    start(controller) {
      broken.addEventListener("abort", () => {
        controller.error(broken.reason);
        hangUp();
      });
    },
    async pull(controller) {
      const { done, value } = await reader.read();
      await sender?.running();
      if (broken.aborted) return;
      if (done) controller.close();
      else if (chunks-- > 0) controller.enqueue(value);
      else {
        controller.error(reset());
        hangUp();
      }
    },
    cancel: hangUp,
  }, { highWaterMark: 0 });
}

/** Carries requests between hosts that exist only here. */
export class Network {
  /** For each host's name, an object whose `next()` gives the instance that takes a request. */
  hosts = new Map();
  #schedule;

  constructor(schedule) {
    this.#schedule = schedule;
  }

  /** The `fetch` of an instance or, without one, of a user. */
  fetchOf(sender) {
    return async (url, init) => {
      await sender?.running();
      init.signal?.throwIfAborted();
      const connection = new AbortController();
      const broken = new Promise((_, reject) => connection.signal.onabort = () => reject(connection.signal.reason));
      init.signal?.addEventListener("abort", () => connection.abort(init.signal.reason));
      sender?.life.signal.addEventListener("abort", () => connection.abort(reset()));
      try {
        return await Promise.race([broken, this.#exchange(sender, url, init, connection)]);
      } finally {
        await sender?.running();
      }
    };
  }

  async #exchange(sender, url, { method = "GET", headers, body }, connection) {
    await latency();
    const { hostname, pathname } = new URL(url);
    const receiver = this.hosts.get(hostname).next();
    if (!receiver) throw new TypeError("connection refused");
    receiver.life?.signal.addEventListener("abort", () => connection.abort(reset()));
    const what = body?.match(/"method":"(.*?)"/)?.[1] ?? `${method} ${pathname}`;
    const fault = this.#schedule.reach("request", `${sender?.name ?? "user"} -> ${receiver.name} ${what}`);
    fault.before?.(receiver.agent ? receiver : sender);
    if (fault.losesRequest) throw reset();
    await receiver.running?.();
    const response = await receiver.handler(new Request(url, { method, headers, body, signal: connection.signal }));
    await fault.after?.();
    await latency();
    if (fault.breaksAfterChunks === 0) connection.abort(reset());
    if (connection.signal.aborted) {
      response.body?.cancel().catch(() => {});
      throw connection.signal.reason;
    }
    const chunks = fault.breaksAfterChunks ?? Infinity;
    return new Response(response.body && carry(response.body, connection.signal, chunks, sender), response);
  }
}
