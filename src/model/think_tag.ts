const OPEN = "<think>";
const CLOSE = "</think>";

/** Removes the `<think>…</think>` with which a server that has no reasoning parser begins a reply's text. */
export class ThinkTagFilter {
  #state: "start" | "thinking" | "after" | "answer" = "start";
  /** Text that may turn out to be part of a tag. */
  #held = "";

  /** Takes the next piece of the reply, and returns the part of the answer that it makes known. */
  add(piece: string): string {
    if (this.#state === "answer") return piece;
    this.#held += piece;
    if (this.#state === "start") {
      const start = this.#held.trimStart();
      if (start.startsWith(OPEN)) this.#state = "thinking";
      else if (OPEN.startsWith(start)) return "";
    }
    if (this.#state === "thinking") {
      const end = this.#held.indexOf(CLOSE);
      this.#held = end < 0 ? this.#held.slice(-CLOSE.length) : this.#held.slice(end + CLOSE.length);
      if (end < 0) return "";
      this.#state = "after";
    }
    if (this.#state === "after") this.#held = this.#held.trimStart();
    if (this.#held) this.#state = "answer";
    return this.#held;
  }

  /** The text that was held back, once the reply has ended. */
  end(): string {
    return this.#state === "start" ? this.#held : "";
  }
}

export function withoutThinkTag(text: string): string {
  const filter = new ThinkTagFilter();
  return filter.add(text) + filter.end();
}
