// Makes other people's text fit to print: no secret in it, and nothing that a terminal would act on.
import { runtimeEnv } from "../platform/env.ts";
import { isCredentialName, Redactor } from "../http/redactor.ts";

/** C0 apart from tab and line feed, DEL, C1, and the embeddings, overrides and isolates that reorder text. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
/** Colours and carriage returns are common in honest text, so they are removed rather than replaced. */
// deno-lint-ignore no-control-regex
const HARMLESS = /\x1b\[[\d;]{0,40}m|\r/g;
/** A shorter value is a placeholder, and hiding it would garble answers. */
const MIN_SECRET_LENGTH = 8;
const MAX_LISTED = 12;

const secrets = new Redactor();

/** Keeps a value out of everything that is printed from now on. */
export function conceal(secret: string): void {
  secrets.hide(secret, MIN_SECRET_LENGTH);
}

/** Reads a variable, and conceals it if it is a credential: a card, or a served skill's error, may repeat one. */
export function readVariable(name: string): string | undefined {
  const value = runtimeEnv(name);
  if (value && isCredentialName(name)) conceal(value);
  return value;
}

/** Text as it is, but for the concealed values. It is not for a terminal. */
export function concealed(text: string): string {
  return secrets.redact(text);
}

export function printable(text: string): string {
  return concealed(text.replace(HARMLESS, "")).replace(CONTROLS, "\ufffd");
}

/** Puts text on one line, so that an agent cannot print a line that looks like one of ours. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** The first few names, and a count of the rest. */
export function listed(names: string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** JSON with its control characters escaped, so that a program still reads them. */
export function printableJson(value: unknown, indent = 2): string {
  return JSON.stringify(secrets.redactJson(value), null, indent).replace(
    CONTROLS,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
