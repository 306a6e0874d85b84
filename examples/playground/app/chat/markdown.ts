import DOMPurify from "dompurify";
import markdownIt from "markdown-it";
import { make } from "../dom.ts";

/** HTML in the text stays text. */
const parser = markdownIt({ html: false, linkify: true, breaks: true });

// An image becomes a link, so that nothing is loaded from an address of the agent's.
parser.renderer.rules.image = (tokens, index): string => {
  const { escapeHtml } = parser.utils;
  const image = tokens[index];
  return `<a href="${escapeHtml(String(image.attrGet("src")))}">Image: ${escapeHtml(image.content || "untitled")}</a>`;
};

const SANITISING = {
  ALLOWED_TAGS: "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
    .split(" "),
  ALLOWED_ATTR: ["href", "start"],
  ADD_URI_SAFE_ATTR: ["start"],
  ALLOWED_URI_REGEXP: /^(https?:|mailto:|data:image\/)/i,
  RETURN_DOM_FRAGMENT: true as const,
};

/** The attributes of a link that leads away from the page and tells its target nothing. */
export const OUTWARD = { target: "_blank", rel: "noopener noreferrer" };

export function showMarkdown(text: string): HTMLElement {
  // The page's policy refuses the inline styles with which tables would be aligned.
  const tokens = parser.parse(text, {});
  for (const token of tokens) if (token.attrGet("style")) token.attrs = null;
  const html = parser.renderer.render(tokens, parser.options, {}).trimEnd();
  const element = make("div", "said markdown", DOMPurify.sanitize(html, SANITISING) ?? "");
  for (const link of element.querySelectorAll("a")) Object.assign(link, OUTWARD);
  return element;
}
