// A scripted model endpoint that speaks every API style, streamed or not, choosing by each request's path and body.
//
//   const model = fakeModel([{ calls: [{ name: "add", args: { a: 1 } }] }, "It is 1"]);
//   createClient(model.options());                      // no network
//   await using live = serveFakeModel(() => "sunny");   // on loopback, at live.url
//   fakeModel(script, { rules: claudeRules() });        // refuses what that provider would: see rules.ts
import type { ClientOptions } from "../../src/model/options.ts";
import { FRAMES, type Turn, WHOLE } from "./wire.ts";

export interface ModelRequest {
  url: string;
  headers: Headers;
  // deno-lint-ignore no-explicit-any
  body: any;
  signal: AbortSignal;
}

/** What to answer: text, a turn, a response as it is, or a function of the request that gives one of those. */
export type Step = string | Turn | Response | ((request: ModelRequest) => Step | Promise<Step>);

/** A response that sends the frames one at a time, and with `hang` stays open after them. */
export function sse(frames: string[], { hang = false, onCancel = () => {} } = {}): Response {
  const left = frames.values();
  const body = new ReadableStream({
    pull(controller) {
      const { done, value } = left.next();
      if (!done) controller.enqueue(new TextEncoder().encode(value));
      else if (!hang) controller.close();
    },
    cancel: onCancel,
  });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

/** A step that answers only once the request has been aborted. */
export function stall({ signal }: ModelRequest): Promise<Response> {
  return new Promise((resolve) => {
    const answer = () => resolve(new Response(null, { status: 499 }));
    if (signal.aborted) answer();
    signal.addEventListener("abort", answer);
  });
}

/** One provider's demands. A refused request uses no step of the script, and is kept in `refused`. */
export interface Rules {
  refuse(request: ModelRequest): Response | undefined;
  /** Adds what the provider would to a turn, such as a signature. */
  finish?(turn: Turn, request: ModelRequest): Turn;
}

/** A list is answered in order, and a request past its end gets a 400. A function answers every request. */
export function fakeModel(
  script: Step[] | ((request: ModelRequest) => Step | Promise<Step>),
  { rules }: { rules?: Rules } = {},
) {
  const requests: ModelRequest[] = [];
  const refused: ModelRequest[] = [];

  async function handler(incoming: Request): Promise<Response> {
    const request = {
      url: incoming.url,
      headers: new Headers(incoming.headers),
      body: await incoming.json(),
      get signal() {
        return incoming.signal;
      },
    };
    const refusal = rules?.refuse(request);
    if (refusal) {
      refused.push(request);
      return refusal;
    }
    let step: Step | undefined = Array.isArray(script) ? script[requests.length] : script;
    const id = requests.push(request);
    while (typeof step === "function") step = await step(request);
    if (step === undefined) return Response.json({ error: { message: "The script has ended" } }, { status: 400 });
    if (step instanceof Response) return step;
    const scripted = { id, ...(typeof step === "string" ? { text: step } : step) };
    const turn = rules?.finish?.(scripted, request) ?? scripted;
    const path = new URL(request.url).pathname;
    const style = path.endsWith("/messages") ? "anthropic" : path.endsWith("/responses") ? "responses" : "openai";
    return request.body.stream ? sse(FRAMES[style](turn)) : Response.json(WHOLE[style](turn));
  }

  const fetch = (url: string | URL | Request, init?: RequestInit) => handler(new Request(url, init));
  const options = (more: Partial<ClientOptions> = {}): ClientOptions => (
    { baseUrl: "https://model.test/v1", style: "openai", model: "fake", fetch, ...more }
  );
  return { requests, refused, handler, fetch, options };
}

/** The same on a loopback port. `url` is a bare origin. */
export function serveFakeModel(...given: Parameters<typeof fakeModel>) {
  const model = fakeModel(...given);
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, model.handler);
  const url = `http://127.0.0.1:${server.addr.port}`;
  const close = () => server.shutdown();
  const options = (more: Partial<ClientOptions> = {}) => model.options({ baseUrl: url, fetch: undefined, ...more });
  return { requests: model.requests, refused: model.refused, url, options, close, [Symbol.asyncDispose]: close };
}
