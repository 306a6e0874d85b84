// A server that has no reasoning parser leaves `<think>…</think>` at the start of a reply's text. If the model's template
// has opened the tag, only the closing one is there.
const OPEN = "<think>";
const CLOSE = "</think>";

/** Where the reasoning at the start of a text ends: 0 if it has none, and the text's length if it never closes. */
function reasoningEnd(text: string): number {
  const close = text.indexOf(CLOSE);
  if (text.trimStart().startsWith(OPEN)) return close < 0 ? text.length : close + CLOSE.length;
  const before = text.slice(0, Math.max(close, 0));
  // An answer may speak of the tag: after its opening one, in a sentence, in quotes or in code.
  const isMention = before.includes(OPEN) || /[ "'`]$/.test(before.slice(-1)) || before.split("```").length % 2 === 0;
  return close < 0 || isMention ? 0 : close + CLOSE.length;
}

/** Keeps that reasoning out of a reply's text as it arrives. */
export class ThinkTagFilter {
  #state: "start" | "thinking" | "after" | "answer";
  #held = "";
  /** The end of the held text, in which a tag may have begun. */
  #tail = "";
  #given = "";

  /** With `startsThinking`, all text is held back until the closing tag or the reply's end. */
  constructor(startsThinking: boolean) {
    this.#state = startsThinking ? "thinking" : "start";
  }

  /** Takes the next piece of the reply, and returns the part of the answer that it makes known. */
  add(piece: string): string {
    this.#held += piece;
    if (this.#state === "start") {
      const start = this.#held.trimStart();
      if (start.startsWith(OPEN)) this.#state = "thinking";
      else if (OPEN.startsWith(start)) return "";
    }
    if (this.#state === "thinking") {
      const hasClosed = (this.#tail + piece).includes(CLOSE);
      this.#tail = (this.#tail + piece).slice(-CLOSE.length);
      if (!hasClosed) return "";
      const end = reasoningEnd(this.#held);
      this.#held = this.#held.slice(end);
      if (end) this.#state = "after";
    }
    const known = this.#state === "after" ? this.#held.trimStart() : this.#held;
    if (known) this.#state = "answer";
    this.#held = "";
    this.#given += known;
    return known;
  }

  /** Takes the reply's whole text. Gives its answer, and the `rest` of that which `add` has not returned. */
  end(text: string): { answer: string; rest: string; startedThinking: boolean } {
    const end = reasoningEnd(text);
    const answer = end ? text.slice(end).trimStart() : text;
    const rest = answer.startsWith(this.#given) ? answer.slice(this.#given.length) : "";
    return { answer, rest, startedThinking: end > 0 };
  }
}
