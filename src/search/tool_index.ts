import MiniSearch from "minisearch";
import { propertiesOf } from "../tool/schema/parts.ts";
import type { Tool } from "../tool/tool.ts";

/** How much of a tool's text, and of a query, is read. */
const MAX_TEXT = 32_000;
const MAX_QUERY = 500;
/** These are rare in descriptions and common in requests, so they would count as strong evidence. */
const STOP_WORDS = new Set(
  "a an and are at be by can do does for from how i in is it me my of on or please that the this to what with you"
    .split(" "),
);

/** The scripts that are written without spaces. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** The words of a text or of a name such as `getUser_id`, also in languages that are written without spaces. */
function tokenize(text: string): string[] {
  const spaced = text.normalize("NFKC").replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  // The segmenter is slow, so it gets only short runs that need it.
  const runs = spaced.match(/[\p{L}\p{M}\p{N}]{1,100}/gu) ?? [];
  return runs.flatMap((run) => UNSPACED.test(run) ? Array.from(segmenter.segment(run), (part) => part.segment) : run);
}

function processTerm(term: string): string | null {
  const word = term.toLowerCase();
  return STOP_WORDS.has(word) ? null : word;
}

/** A full-text index of some tools. */
export class ToolIndex {
  readonly #tools: Tool[];
  readonly #index = new MiniSearch({
    fields: ["name", "text"],
    tokenize,
    processTerm,
    searchOptions: {
      boost: { name: 2 },
      tokenize: (query) => [...new Set(tokenize(query))],
      // These find the other forms of a word, such as "invoices" for "invoice".
      prefix: (term) => term.length > 3,
      fuzzy: (term) => term.length > 3 && 0.2,
    },
  });

  constructor(tools: Tool[]) {
    this.#tools = tools;
    this.#index.addAll(tools.map(({ name, title = "", description = "", tags = [], inputSchema = {} }, id) => ({
      id,
      name: `${name} ${title}`.slice(0, MAX_TEXT),
      text: [description, ...tags, ...Object.keys(propertiesOf(inputSchema))].join(" ").slice(0, MAX_TEXT),
    })));
  }

  isOf(tools: Tool[]): boolean {
    return tools.length === this.#tools.length && tools.every((tool, index) => tool === this.#tools[index]);
  }

  /** The best matches first, after the tool whose exact name the query is. */
  search(query: string, limit: number): Tool[] {
    const named = this.#tools.filter(({ name }) => name === query.trim());
    const matches = this.#index.search(query.slice(0, MAX_QUERY)).slice(0, limit).map(({ id }) => this.#tools[id]);
    return [...new Set([...named, ...matches])].slice(0, limit);
  }
}
