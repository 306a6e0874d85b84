import { closest } from "../config/closest.ts";
import { CallcardError } from "../lib/errors.ts";

/** A failure of the command itself, which exits with 1. Only its message is shown. */
export class CommandError extends CallcardError {
  constructor(message: string) {
    super("CONFIG_INVALID", message);
  }
}

/** A mistake in the command line, which exits with 2. */
export class UsageError extends CommandError {}

const MAX_LISTED = 12;

/** The first few names, and a count of the rest. */
export function listed(names: string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** What to say about a wrong name: the one that was probably meant, or else all that there are. */
export function suggestion(word: string, names: string[], noun: string): string {
  const meant = closest(word, names);
  if (meant) return `did you mean ${JSON.stringify(meant)}?`;
  return names.length > 0 ? `the ${noun} are ${listed(names)}` : `there are no ${noun}`;
}
