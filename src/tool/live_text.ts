import type { ToolEvent } from "./tool.ts";

/** The answer's text after an event, given the text before it. With `maxChars`, only its end is kept. */
export function liveText(before: string, event: ToolEvent, maxChars = Infinity): string {
  if (event.type !== "text") return before;
  const text = event.replace ? event.text : before + event.text;
  // The cut may split a character.
  return text.length > maxChars ? text.slice(-maxChars).replace(/^\p{Cs}/u, "") : text;
}
