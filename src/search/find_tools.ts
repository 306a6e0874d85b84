import MiniSearch from "minisearch";
import { textOf, textsOf } from "../lib/json.ts";
import { clip } from "../lib/quote.ts";
import { failure } from "../tool/failure.ts";
import { propertiesOf } from "../tool/schema/parts.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";
import { areSameTools } from "../toolkit/tool_methods.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";

const MAX_RESULTS = 5;
const MAX_SOURCES_LENGTH = 600;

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

/** Makes a full-text search of some tools. It gives the best matches first, after the tool whose name the query is. */
function searchOf(tools: Tool[]): (query: string) => Tool[] {
  const index = new MiniSearch({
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
  index.addAll(tools.map(({ name, title = "", description = "", tags = [], inputSchema = {} }, id) => ({
    id,
    name: `${name} ${title}`.slice(0, MAX_TEXT),
    text: [description, ...tags, ...Object.keys(propertiesOf(inputSchema))].join(" ").slice(0, MAX_TEXT),
  })));
  return (query) => {
    const named = tools.filter(({ name }) => name === query.trim());
    const matches = index.search(query.slice(0, MAX_QUERY)).map(({ id }) => tools[id]);
    return [...new Set([...named, ...matches])].slice(0, MAX_RESULTS);
  };
}

/** Names the config's entries, so that a model knows what there is to look for. */
function describeSources(toolkit: Toolkit): string {
  const ids = textsOf(toolkit.status().map(({ id, tools }) => tools.length > 0 && id));
  return ids.length > 0 ? ` They come from: ${clip(ids.join(", ").replace(/\p{C}/gu, " "), MAX_SOURCES_LENGTH)}` : "";
}

export function findTools(toolkit: Toolkit): Tool {
  let index: { tools: Tool[]; search: ReturnType<typeof searchOf> } | undefined;

  async function find(query: string | undefined): Promise<ToolResult> {
    if (!query?.trim()) return failure("INVALID_ARGUMENTS", '"query" is required: say in a few words what you need');
    await toolkit.ready();
    const tools = toolkit.tools();
    if (!index || !areSameTools(index.tools, tools)) index = { tools, search: searchOf(tools) };
    const found = index.search(query);
    const output = found.length > 0
      ? JSON.stringify(found.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })))
      : `None of the ${tools.length} tools matches. Try other words.`;
    return { output, isError: false, metadata: { tools: found.map(({ name }) => name) } };
  }

  return {
    name: "find_tools",
    get description() {
      return "Searches the available tools and agents by keyword, and gives the best few with their input schemas. " +
        `Run one with call_tool.${describeSources(toolkit)}`;
    },
    inputSchema: {
      type: "object",
      properties: { query: { type: "string", description: "Keywords for what you need done, or a tool's name" } },
      required: ["query"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
    source: "custom",
    execute: (args) => find(textOf(args?.query)),
  };
}
