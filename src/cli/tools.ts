import type { Tool } from "../tool/tool.ts";
import { choiceOf, onlyPositional } from "./arguments.ts";
import { chooseConfig, chooseEntry, namesFile } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { oneLine } from "./terminal.ts";
import { describeParameters, openToolkit } from "./toolkit.ts";

const FORMATS = {
  openai: "toOpenAI",
  anthropic: "toAnthropic",
  gemini: "toGemini",
  responses: "toOpenAIResponses",
} as const;

function printTool(cli: Cli, tool: Tool): void {
  const parameters = describeParameters(tool);
  cli.stdout.write([tool.name, "bold"], [parameters && ` (${oneLine(parameters)})`, "dim"], "\n");
  cli.stdout.labelled("  ", oneLine(tool.description.trim().split("\n")[0]));
}

export async function run(cli: Cli): Promise<number> {
  const format = choiceOf(cli, "format", Object.keys(FORMATS) as (keyof typeof FORMATS)[]);
  const word = onlyPositional(cli);
  const config = await (word !== undefined && namesFile(cli, word) ? chooseConfig : chooseEntry)(cli, word);
  cli.stderr.status("Loading…");
  const toolkit = await openToolkit(cli, config, { signal: interruption(cli) });
  cli.stderr.clearStatus();

  const tools = toolkit.tools();
  if (format) cli.stdout.json(toolkit[FORMATS[format]]());
  else if (cli.has("json")) cli.stdout.json(tools.map(({ execute: _, ...definition }) => definition));
  else for (const tool of tools) printTool(cli, tool);
  if (tools.length > 0) return 0;
  const failed = toolkit.status().some(({ state }) => state === "failed");
  if (failed) cli.stderr.error("There are no tools, since no entry works");
  else cli.stderr.warning("There are no tools, since no entry that is on offers any");
  return failed ? 1 : 0;
}
