import { codeBlock, copyButton, make } from "../dom.ts";
import type { Exchange, Recording, RequestLog } from "./request_log.ts";

const REDRAW_MS = 250;

setInterval(() => {
  for (const open of document.querySelectorAll(".inspector[open]")) open.dispatchEvent(new Event("redraw"));
}, REDRAW_MS);

/** Adds a block for the recording, and gives a function that brings it up to date in place. */
function addBlock(parent: HTMLElement, title: string, recording: Recording, log: RequestLog): () => void {
  const shown = new Text();
  const block = codeBlock(shown);
  const copy = copyButton(`Copy the ${title.toLowerCase()}`, () => recording.show(log));
  parent.append(make("div", "tools", make("h4", "", title), copy), block);
  let drawn = 0;
  return () => {
    if (drawn === recording.length) return;
    const text = recording.show(log);
    if (text.startsWith(shown.data)) shown.appendData(text.slice(shown.length));
    // Any other change would undo a selection, so it waits until there is none.
    else if (getSelection()?.type === "Range" && getSelection()?.containsNode(block, true)) return;
    else shown.data = text;
    drawn = recording.length;
  };
}

/** A panel that opens to show raw requests, and the ids that `describe` gives. */
export function inspector(title: string, log: RequestLog, exchanges: Exchange[], describe = () => ""): HTMLElement {
  const ids = make("p", "hint said");
  const element = make("details", "inspector", make("summary", "hint", title), ids);
  const blocks: (() => void)[][] = [];
  function redraw(): void {
    const facts = log.redact(describe());
    if (ids.textContent !== facts) ids.textContent = facts;
    for (const { request, response } of exchanges.slice(blocks.length)) {
      blocks.push([addBlock(element, "Request", request, log), addBlock(element, "Response", response, log)]);
    }
    for (const update of blocks.flat()) update();
  }
  for (const type of ["toggle", "redraw"]) element.addEventListener(type, redraw);
  element.addEventListener("toggle", () => element.open && element.scrollIntoView({ block: "nearest" }));
  return element;
}
