import { CallcardError } from "../lib/errors.ts";
import { ProtocolError } from "../protocol/errors.ts";
import { StoreError } from "../stores/store.ts";

/** The server's own "no" to a request, for a reason that the spec leaves to HTTP. Its message is for the caller. */
export class Refusal extends CallcardError {
  override name = "Refusal";
}

/** What the caller is told of an error. Only the server's own refusals and a store's summary are fit to show. */
export function shownError(error: unknown, report: (error: unknown) => void): CallcardError {
  if (error instanceof ProtocolError || error instanceof Refusal) return error;
  report(error);
  return error instanceof StoreError ? error : new ProtocolError("INTERNAL_ERROR", "Internal error");
}
