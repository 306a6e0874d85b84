// How an object answers its Worker: server-sent events, each one frame of JSON in the model's own terms. During a
// deploy the two may run different releases, so a frame may gain fields but not lose or change them.
import type { CallcardError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { CallResult, DialectTraits } from "../../protocol/dialects/serving/exchange.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import { eventStream } from "../../server/http/event_stream.ts";
import type { TaskCall } from "../../server/tasks/service.ts";
import type { Scope } from "../../server/tasks/accept_message.ts";
import type { Stream } from "../../server/tasks/subscription.ts";
import { withToken } from "../../tool/caller.ts";

/** The body of the Worker's request. */
export interface Envelope {
  call: TaskCall;
  /** `manners` is the scope's `traits`, under the name that objects of every release read. */
  scope: Omit<Scope, "traits" | "runtime"> & { manners: DialectTraits };
  /** The caller's token, which the caller's own JSON leaves out. */
  token?: string;
  /** The agent that the Worker serves, in case its binding leads to another's objects. */
  agent?: JsonObject;
}

export function envelopeOf(call: TaskCall, { traits, runtime: _, ...scope }: Scope): Envelope {
  return { call, scope: { ...scope, manners: traits }, token: scope.caller?.token };
}

export function openEnvelope(
  { call, scope: { manners, ...scope }, token }: Envelope,
): { call: TaskCall; scope: Scope } {
  const caller = scope.caller && withToken(scope.caller, token);
  return { call, scope: { ...scope, caller, traits: manners } };
}

export interface Frame {
  /** In the first frame, unless that is an error. */
  result?: CallResult | Omit<Stream, "subscription">;
  /** Empty in a keep-alive. */
  updates?: TaskUpdate[];
  /** Fit to show to the caller, and already reported. */
  error?: { code: string; message: string };
  /** Another frame follows, so a body that ends here was cut. */
  more?: boolean;
}

export function errorResponse(error: CallcardError): Response {
  return new Response(encode(errorFrame(error)));
}

export function resultResponse(result: CallResult | Stream, shown: (error: unknown) => CallcardError): Response {
  if (result.type !== "stream" || !result.subscription) return new Response(encode({ result }));
  const { subscription, ...opening } = result;
  const body = eventStream(subscription, {
    opening: (updates, more) => encode({ result: opening, updates, more }),
    updates: (updates, more) => encode({ updates, more }),
    error: (error) => encode(errorFrame(shown(error))),
  });
  if (typeof body === "string") return new Response(body);
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

function errorFrame({ code, message }: CallcardError): Frame {
  return { error: { code, message } };
}

function encode(frame: Frame): string {
  return `data: ${JSON.stringify(frame)}\n\n`;
}
