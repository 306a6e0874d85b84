import type { Part } from "@callcard/a2a";
import { extensionOf } from "../../../../src/lib/file_extension.ts";
import { withRaw } from "../../../../src/protocol/file_content.ts";
import { codeBlock, make } from "../dom.ts";
import { OUTWARD, showMarkdown } from "./markdown.ts";

/** The images that are shown. SVG is not among them, since it can hold a script. */
const PICTURE = /^image\/(png|jpeg|gif|webp|avif)(?=\s*(;|$))/i;

function fileLine(link: Node | string, ...facts: (string | undefined)[]): HTMLElement {
  return make("p", "note file", link, ...facts.filter(Boolean).map((fact) => ` · ${fact}`));
}

/** A file that is somewhere else is linked to, and never loaded. */
function showLink(url: string, { filename, mediaType }: Part): HTMLElement {
  const address = url.slice(0, 500);
  if (!/^https?:\/\//i.test(url)) return fileLine(filename ?? "File", mediaType, address);
  const link = Object.assign(make("a", "", `Open ${filename ?? "the link"}`), { href: url }, OUTWARD);
  return fileLine(link, mediaType, address);
}

export function showFile(content: BlobPart, { filename, mediaType = "" }: Part): HTMLElement {
  const name = filename || `file${extensionOf(mediaType)}`;
  const [picture] = PICTURE.exec(mediaType) ?? [];
  // Any other type could make the browser open the file as a page of this origin.
  const blob = new Blob([content], { type: picture ?? "application/octet-stream" });
  const href = URL.createObjectURL(blob);
  const link = Object.assign(make("a", "", `Save ${name}`), { href, download: name });
  const line = fileLine(link, mediaType, `${blob.size.toLocaleString("en")} bytes`);
  return picture ? make("figure", "", Object.assign(make("img", ""), { src: href, alt: name }), line) : line;
}

function showBytes(raw: string, part: Part): HTMLElement {
  try {
    return showFile(Uint8Array.fromBase64(raw.replaceAll("-", "+").replaceAll("_", "/")), part);
  } catch {
    return fileLine(part.filename ?? "File", part.mediaType, "its bytes are not valid base64");
  }
}

export function showText(text: string, isMarkdown = false): HTMLElement {
  if (!isMarkdown) return make("p", "said", text);
  const element = showMarkdown(text);
  for (const link of element.querySelectorAll("a")) {
    if (link.protocol === "data:") link.replaceWith(showPart({ url: link.href }));
  }
  return element;
}

/** `isMarkdown` is how to take prose. Without it, only text that says that it is Markdown is rendered. */
export function showPart(given: Part, isMarkdown?: boolean): HTMLElement {
  const part = withRaw(given);
  const { text, raw, url, data, filename, mediaType = "text/plain" } = part;
  if (raw !== undefined) return showBytes(raw, part);
  if (url !== undefined) return showLink(url, part);
  const content = text ?? JSON.stringify(data, null, 2);
  const isProse = text !== undefined && /^text\/(markdown|plain)\b/i.test(mediaType);
  const shown = isProse ? showText(text, isMarkdown ?? /markdown/i.test(mediaType)) : codeBlock(content);
  return filename ? make("figure", "", shown, showFile(content, part)) : shown;
}

/** The parts, with each run of text chunks as one part. */
export function joinChunks(parts: Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    const isAlike = last && last.mediaType === part.mediaType && last.filename === part.filename;
    if (isAlike && last.text !== undefined && part.text !== undefined) last.text += part.text;
    else joined.push({ ...part });
  }
  return joined;
}
