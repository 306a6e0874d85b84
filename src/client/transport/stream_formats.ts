// Agents mislabel their streams, so the first character tells the format, and the content type does not.
import { TOO_LARGE } from "../../http/failure.ts";
import { type CreateSplitter, type Splitter, sseSplitter } from "../../http/sse.ts";

export const RECORD_SEPARATOR = "\x1e";

/** Splits JSON objects, whatever lies between them: line breaks, commas, or Mastra's record separators. */
const jsonSplitter: CreateSplitter = (maxLength, onEvent) => {
  let unfinished = "";
  let depth = 0;
  let inString = false;
  let escaped = false;
  return {
    feed(text) {
      let start = 0;
      for (let at = 0; at < text.length; at++) {
        const char = text[at];
        if (escaped) escaped = false;
        else if (inString) {
          escaped = char === "\\";
          inString = char !== '"';
        } else if (char === "{") {
          if (depth === 0) start = at;
          depth++;
        } else if (depth > 0 && char === '"') inString = true;
        else if (depth > 0 && char === "}") {
          depth--;
          if (depth > 0) continue;
          onEvent({ data: unfinished + text.slice(start, at + 1) });
          unfinished = "";
        }
      }
      if (depth > 0) unfinished += text.slice(start);
      if (unfinished.length > maxLength) throw TOO_LARGE;
    },
    end() {
      if (unfinished) onEvent({ data: unfinished });
    },
  };
};

/** Splits an agent's stream. A last event that was cut short is passed on too, so that the reader sees the damage. */
export const agentStreamSplitter: CreateSplitter = (maxLength, onEvent) => {
  let splitter: Splitter | undefined;
  return {
    feed(text) {
      const first = splitter ? "" : text.trimStart()[0];
      const create = first && (`{[${RECORD_SEPARATOR}`.includes(first) ? jsonSplitter : sseSplitter);
      // A comment is a keep-alive, and is passed on as an empty event.
      if (create) splitter = create(maxLength, onEvent, () => onEvent({ data: "" }));
      // A web page has no events. Its start is passed on as one, so that the reader can say what it is.
      if (first === "<") onEvent({ data: first });
      splitter?.feed(text);
    },
    end() {
      // Some agents end without the blank line that closes their last event.
      splitter?.feed("\n\n");
      splitter?.end?.();
    },
  };
};
