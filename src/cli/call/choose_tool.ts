import { closest } from "../../config/closest.ts";
import { CallcardError } from "../../lib/errors.ts";
import { toolNames } from "../../tool/names.ts";
import type { Tool } from "../../tool/tool.ts";
import type { McpConnector } from "../../toolkit/mcp_connector.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { type CommandLine, UsageError } from "../arguments.ts";
import { chooseConfig, type ConfigChoice, configForUrl, openToolkit } from "../config.ts";
import { connector } from "../connector.ts";
import { listed } from "../printable.ts";
import { stderr } from "../terminal.ts";
import { isUrl } from "../url.ts";

/** The tool to call, and the words that are left for it. */
export interface ChosenTool {
  tool: Tool;
  words: string[];
  /** The arguments of `call` that choose this tool again. */
  address: string[];
  /** When the tool is a whole agent, the tools of its skills. */
  skillTools: string[];
}

/** The tools that a wrong name may mean: a misspelt one, those of the entry with that key, or those that hold it. */
function suggestions(name: string, toolkit: Toolkit): string[] {
  const names = toolkit.tools().map((tool) => tool.name);
  const meant = closest(name, names);
  if (meant) return [meant];
  const entry = toolkit.status().find(({ id }) => id === name);
  if (entry) return entry.tools;
  return names.filter((known) => {
    const ends = [...known.matchAll(/_/g)].map(({ index }) => known.slice(index + 1));
    return known.toLowerCase().includes(name.toLowerCase()) || closest(name, ends);
  });
}

function notFound(name: string, toolkit: Toolkit): CallcardError {
  const names = toolkit.tools().map((tool) => tool.name);
  const failures = toolkit.status().flatMap((row) =>
    row.state === "failed" || row.source === "config" ? row.problems : []
  );
  if (names.length === 0) {
    return new CallcardError("NO_TOOLS", failures.join("\n") || "There are no tools, since no entry is on");
  }
  const meant = suggestions(name, toolkit);
  const fix = meant.length === 0
    ? `the tools are ${listed(names)}`
    : `did you mean ${meant.length > 1 ? `one of ${listed(meant)}` : JSON.stringify(meant[0])}?`;
  const message = `Unknown tool ${JSON.stringify(name)}; ${fix}`;
  if (meant.length > 0 || failures.length === 0) return new UsageError(message);
  // The name may be right, and belong to an entry that is down.
  for (const failure of failures) stderr.warning(failure);
  return new CallcardError("UNKNOWN_TOOL", message);
}

/** Starts only the MCP servers that could have a tool of this name, unless that leaves it unfound. */
async function openFor(name: string, config: ConfigChoice, signal: AbortSignal): Promise<Toolkit> {
  const connect = connector(config.file);
  let startsAll = false;
  let skippedAny = false;
  const mcp: McpConnector = (id, server, options) => {
    const [prefix] = toolNames(server.prefix ?? id, [""]);
    if (startsAll || name.startsWith(prefix)) return connect(id, server, options);
    skippedAny = true;
    return Promise.reject(new Error(`MCP server ${JSON.stringify(id)} was not needed`));
  };
  const toolkit = await openToolkit(config, { mcp, signal, onProblem() {} });
  if (toolkit.get(name) || !skippedAny) return toolkit;
  startsAll = true;
  signal.addEventListener("abort", toolkit.close);
  await toolkit.refresh({ failedOnly: true });
  signal.removeEventListener("abort", toolkit.close);
  return toolkit;
}

/** The tool that the words name. After a URL they need name none; if the agent has several, the result is undefined. */
function pick(words: string[], afterUrl: boolean, toolkit: Toolkit): Pick<ChosenTool, "tool" | "words"> | undefined {
  const [name, ...rest] = words;
  const named = toolkit.get(name);
  if (named) return { tool: named, words: rest };
  const tools = toolkit.tools();
  const isMisspelt = name?.includes("_") && closest(name, tools.map((tool) => tool.name));
  if (!afterUrl || rest.length > 0 || isMisspelt || tools.length === 0) throw notFound(name, toolkit);
  return tools.length === 1 ? { tool: tools[0], words } : undefined;
}

/** The agent as one tool, which names no skill. Most frameworks list inner tools as skills, and choose for themselves. */
async function wholeAgent(
  args: CommandLine,
  url: string,
  words: string[],
  skillTools: string[],
  signal: AbortSignal,
): Promise<ChosenTool> {
  const toolkit = await openToolkit(configForUrl(args, url, { tools: "one" }), { signal, onProblem() {} });
  const [tool] = toolkit.tools();
  if (!tool) throw notFound(url, toolkit);
  return { tool, words, address: [url], skillTools };
}

export async function chooseTool(args: CommandLine, signal: AbortSignal): Promise<ChosenTool> {
  const [first, ...rest] = args.positionals;
  if (!first) throw new UsageError('Name the tool to call; "tools" lists them');
  const afterUrl = isUrl(first);
  const config = chooseConfig(args, afterUrl ? first : undefined);
  if (!args.has("quiet")) stderr.status("Loading…");
  const toolkit = await openFor(first, config, signal);
  signal.throwIfAborted();
  const picked = pick(afterUrl ? rest : args.positionals, afterUrl, toolkit);
  if (!picked) return await wholeAgent(args, first, rest, toolkit.tools().map(({ name }) => name), signal);
  const address = [picked.tool.name, ...config.given ? ["--config", config.given] : []];
  return { ...picked, address, skillTools: [] };
}
