/**
 * What one of Callcard's own adapters knows about a request. The adapter passes it as a handler's second argument. It
 * is a class so that a handler can tell it from whatever a runtime or framework passes there.
 */
export class AdapterContext {
  /** The request comes straight from an HTTP server, which holds its body to its `Content-Length`. */
  trustsContentLength = false;
  /** The adapter throws away what a handler leaves of a body. Canceling it would leave the connection stuck. */
  discardsBodies = false;
  /** The server listens only on loopback, so nobody has a reason to reach it under a name that it was not told of. */
  isOnLoopback = false;
  /** The path that a framework took off the start of the request's URL, such as `/desk`. */
  mountPath = "";
  /** The framework's own request, for `auth`. */
  req?: unknown;
  /** A quicker stand-in for `Response`, which the adapter knows how to send. */
  Response?: new (body: string | ReadableStream<Uint8Array>, init: ResponseInit) => Response;
}

/** The adapter's context, if that is what a handler was given as its second argument. */
export function adapterContextOf(given: unknown): AdapterContext | undefined {
  return given instanceof AdapterContext ? given : undefined;
}
