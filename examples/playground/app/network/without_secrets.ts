import { Redactor } from "../../../../src/http/redactor.ts";
import { tryParse } from "../../../../src/lib/json.ts";

export const HIDDEN = "[hidden]";
/** Shorter values, such as a port, would hide ordinary text all over the log. */
const MIN_LENGTH = 6;
const JSON_MEMBER = /("\w+"\s*:\s*)("[^"\\\n]*(?:\\.[^"\\\n]*)*")/g;

/** A string in JSON, which may be one chunk of a streamed text. */
interface Chunk {
  key: string;
  value: string;
  /** How many characters at its start, and at its end, are part of a secret. */
  lead: number;
  trail: number;
}

/** Marks where chunks under one key spell a secret, or a telling start of it, whatever comes between them. */
function markSpelling(chunks: Chunk[], secret: string): void {
  /** By key and then by how much of the secret they have spelt, the marks that are due if it goes on. */
  const begun = new Map<string, Map<number, (() => void)[]>>();
  for (const chunk of chunks) {
    const { key, value } = chunk;
    const spelt = begun.get(key) ?? new Map<number, (() => void)[]>();
    begun.set(key, spelt);
    const reach = (length: number, marks: (() => void)[]): void => {
      if (length >= MIN_LENGTH) { for (const mark of marks.splice(0)) mark(); }
      if (length < secret.length) spelt.set(length, marks);
    };
    for (const [length, marks] of [...spelt]) {
      const next = value.slice(0, secret.length - length);
      if (!next || !secret.startsWith(next, length)) continue;
      reach(length + next.length, [...marks, () => chunk.lead = Math.max(chunk.lead, next.length)]);
    }
    for (let length = Math.min(value.length, secret.length - 1); length > 0; length--) {
      if (value[value.length - length] !== secret[0] || !secret.startsWith(value.slice(-length))) continue;
      reach(length, [() => chunk.trail = Math.max(chunk.trail, length)]);
    }
  }
}

/** The text without these secrets, even where they are escaped or come in chunks. All else stays as it was written. */
export function withoutSecrets(text: string, values: string[]): string {
  const secrets = values.filter(({ length }) => length >= MIN_LENGTH);
  const redactor = new Redactor();
  for (const secret of secrets) redactor.hide(secret, MIN_LENGTH, HIDDEN);
  const chunks = [...text.matchAll(JSON_MEMBER)].map(([, key, json]) => (
    { key, value: String(tryParse(json) ?? ""), lead: 0, trail: 0 }
  ));
  for (const secret of secrets) markSpelling(chunks, secret);
  let index = 0;
  return redactor.redact(text.replace(JSON_MEMBER, (member) => {
    const { key, value, lead, trail } = chunks[index++];
    const rest = redactor.redact(value.slice(lead, value.length - trail));
    return rest === value ? member : key + JSON.stringify((lead ? HIDDEN : "") + rest + (trail ? HIDDEN : ""));
  }));
}
