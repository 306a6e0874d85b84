import { type Agent, parseAgentsConfig, parseConfig } from "@callcard/a2a";
import { parse } from "jsonc-parser";
import { expand, references } from "../../../../src/config/env.ts";
import { templatesOf } from "../../../../src/config/variables.ts";

/** The variables that the user has filled in. */
export type Values = Record<string, string>;

/** One entry of the `agents` block. */
export interface PastedEntry {
  /** Its key. A pasted URL has none. */
  id?: string;
  /** Absent if the entry is turned off, or has a mistake that makes it useless. */
  agent?: Agent;
  hasMistakes?: true;
}

/** What the config box holds. */
export interface Paste {
  entries: PastedEntry[];
  /** Mistakes that leave the rest usable. */
  problems: string[];
  /** How many MCP servers it names besides. */
  servers: number;
}

/** The text as a whole `mcp.json`. What is added goes on the first line, so that every line keeps its number. */
function asFile(text: string): string {
  // Copied out of a larger file, a key and its value come without braces.
  const file = /^\s*"/.test(text) ? `{${text}\n}` : text;
  const { problems } = parseConfig(file);
  if (/"(agents|mcpServers|servers|mcp)"\s*:/.test(text)) return file;
  const block = `{ "agents": ${file}\n}`;
  return parseConfig(block).agents.length > 0 || problems.length === 0 ? block : file;
}

function entriesOf(file: string, { problems }: ReturnType<typeof parseConfig>): PastedEntry[] {
  const block: unknown = parse(file).agents;
  if (typeof block !== "object" || block === null || Array.isArray(block)) return [];
  return Object.entries(block).map(([id, entry]) => {
    const [agent] = parseAgentsConfig({ entry });
    if (agent) return { id, agent };
    return problems.some((problem) => problem.id === id) ? { id, hasMistakes: true } : { id };
  });
}

/** Reads a card's URL, an `agents` block or a whole `mcp.json`. Throws a `ConfigError` if it is none of them. */
export function readPaste(pasted: string): Paste {
  const text = pasted.replace(/^\uFEFF/, "");
  const word = text.trim().replace(/^"([^"]*)"$/, "$1");
  if (!word) return { entries: [], problems: [], servers: 0 };
  if (/^[\w$]\S*$/.test(word)) return { entries: [{ agent: { card: word } }], problems: [], servers: 0 };
  const file = asFile(text);
  const config = parseConfig(file);
  return {
    entries: entriesOf(file, config),
    problems: config.problems.map(({ line, message }) => `Line ${line}: ${message}`),
    servers: Object.keys(config.mcpServers).length,
  };
}

/** The variables that these agents name. */
export function variablesOf(agents: Agent[]): string[] {
  return [...new Set(agents.flatMap((agent) => templatesOf({ agent })).flatMap(references))];
}

/** The templates with their variables filled in. One that cannot be is left out, and loading its agent says why. */
export function filledIn(templates: (string | undefined)[], values: Values): string[] {
  return templates.flatMap((template) => {
    try {
      return template ? expand(template, values, "") : [];
    } catch {
      return [];
    }
  });
}
