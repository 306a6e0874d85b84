import { CallcardError, ConfigError } from "../lib/errors.ts";

/** A card that was refused, or a token that could not be checked or traded. */
export class AuthError extends CallcardError {
  /** The name of the error's class. */
  override name = "AuthError";
}

export function optionsError(what: string, problem: string): ConfigError {
  return new ConfigError("AUTH_OPTIONS_INVALID", `Cannot set up ${what}: ${problem}`);
}
