import { CallcardError } from "../lib/errors.ts";

/** A card that was refused, or a token that could not be checked or traded. */
export class AuthError extends CallcardError {
  /** The name of the error's class. */
  override name = "AuthError";
}
