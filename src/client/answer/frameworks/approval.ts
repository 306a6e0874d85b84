// What the frameworks' requests for approval have in common.
import { RemoteError } from "../../errors.ts";

/** Asks whether a tool may run. */
export function allowCall(name: unknown, args: unknown): string {
  return `Allow ${name ?? "the call"}(${JSON.stringify(args ?? {})})?`;
}

/** How to give a decision. `example` is the framework's own form of one. */
export function howToDecide(example: string): string {
  return `exactly "yes" or "no" as task, or data such as ${example}`;
}

/** A plain yes or no, or a boolean as data. Throws for anything else, since "yes, but not today" is no approval. */
export function readDecision(text: string, data: unknown, example: string): boolean {
  if (typeof data === "boolean") return data;
  const word = /^(yes|no)[.!]?$/i.exec(text.trim())?.[1];
  if (word && data === undefined) return word.toLowerCase() === "yes";
  const reason = `it asked for a confirmation, so nothing was sent: answer with ${howToDecide(example)}`;
  throw new RemoteError("INVALID_ARGUMENTS", reason);
}
