// How a Worker has an object carry out a call. The answer is server-sent events, each one frame of JSON.
import { splitEvents } from "../../http/sse.ts";
import type { CallcardError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { CallResult } from "../../protocol/dialects/serving/exchange.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import type { Buffers } from "../../server/buffers.ts";
import { eventStream } from "../../server/http/reply_body.ts";
import { Refusal } from "../../server/refusal.ts";
import type { Scope } from "../../server/tasks/accept_message.ts";
import type { TaskCall } from "../../server/tasks/service.ts";
import type { Stream, SubscriptionReader } from "../../server/tasks/subscription.ts";
import { storeFailure } from "../../stores/failures.ts";

/** The way to one Durable Object. */
export interface Stub {
  fetch(url: string, init: RequestInit): Promise<Response>;
}

/** The body of the Worker's request. */
export interface Envelope {
  call: TaskCall;
  scope: Scope;
  /** The caller's token, which the caller's own JSON leaves out. */
  token?: string;
  /** The agent that the Worker serves, in case its binding leads to another's objects. */
  agent: JsonObject;
}

interface Frame {
  /** In the first frame, unless that is an error. */
  result?: CallResult | Stream;
  /** Empty in a keep-alive. */
  updates?: TaskUpdate[];
  /** Fit to show to the caller, and already reported. */
  error?: Pick<CallcardError, "code" | "message">;
  /** Another frame follows, so a body that ends here was cut. */
  more?: boolean;
}

function encode(frame: Frame): string {
  return `data: ${JSON.stringify(frame)}\n\n`;
}

export function errorFrame({ code, message }: CallcardError): string {
  return encode({ error: { code, message } });
}

export function resultResponse(
  result: CallResult | Stream,
  buffers: Buffers,
  shown: (error: unknown) => CallcardError,
): Response {
  if (result.type !== "stream") return new Response(encode({ result }));
  const body = eventStream(buffers, undefined, result, {
    opening: (first, updates, more) => encode({ result: { type: "stream", first }, updates, more }),
    updates: (updates, more) => encode({ updates, more }),
    error: (error) => errorFrame(shown(error)),
  });
  return new Response(body, typeof body === "string" ? {} : { headers: { "content-type": "text/event-stream" } });
}

/** Has an object carry out a call. It is never sent twice, since a failure does not show that nothing ran. */
export async function relay(stub: Stub, envelope: Envelope): Promise<CallResult | Stream> {
  const hangUp = new AbortController();
  const frames = framesFrom(stub, envelope, hangUp.signal);
  const { value: first } = await frames.next();
  if (!first) throw storeFailure("STORE_UNAVAILABLE");
  const { result, error } = first;
  if (result?.type === "stream") return { ...result, subscription: subscriptionOf(first, frames, hangUp) };
  await frames.return();
  if (error) throw new Refusal(error.code, error.message);
  return result!;
}

async function* framesFrom(stub: Stub, envelope: Envelope, signal: AbortSignal): AsyncGenerator<Frame, void> {
  try {
    const { body } = await stub.fetch("https://shard/", { method: "POST", body: JSON.stringify(envelope), signal });
    // The object has already applied the agent's limits.
    const split = splitEvents(Infinity);
    for await (const chunk of body!) for (const { data } of split(chunk)) yield JSON.parse(data);
  } catch (error) {
    if (!signal.aborted) throw storeFailure("STORE_UNAVAILABLE", error);
  }
}

/** The Worker's end of a subscription that an object holds. */
function subscriptionOf(first: Frame, rest: AsyncGenerator<Frame, void>, hangUp: AbortController): SubscriptionReader {
  const unread = first.updates ?? [];
  let hasMore = first.more;
  return {
    get ended() {
      return hangUp.signal.aborted || (!hasMore && unread.length === 0);
    },
    take: () => unread.splice(0),
    async next() {
      if (unread.length > 0 || this.ended) return this.take();
      // Objects restart at every deploy, so a cut stream is routine and is not reported.
      const frame = await rest.next().then(({ value }) => value, () => undefined);
      if (this.ended) return [];
      if (!frame) throw new Refusal("STOPPED", "The agent restarted: get the task, or subscribe to it again");
      if (frame.error) throw new Refusal(frame.error.code, frame.error.message);
      hasMore = frame.more;
      return frame.updates ?? [];
    },
    close: () => hangUp.abort(),
  };
}
