import { ConfigError } from "../lib/errors.ts";
import type { Agent } from "../config/agent.ts";
import type { RemoteOptions } from "../client/options.ts";
import { type CommandLine, UsageError } from "./arguments.ts";
import { chooseEntry, loadChoice, remoteOptions } from "./config.ts";
import { headerWords } from "./headers.ts";
import { listed } from "./printable.ts";
import { isUrl } from "./url.ts";

/** The one agent that a command is about. */
export interface ChosenAgent {
  agent: Agent;
  /** What to load it with. */
  options: RemoteOptions & { id: string };
  /** The arguments that choose it again. */
  address: string[];
}

/** `word` is an agent's URL or its key in the config. Without it, the config must have only one agent. */
export async function chooseAgent(args: CommandLine, word: string | undefined): Promise<ChosenAgent> {
  const choice = chooseEntry(args, word);
  const config = await loadChoice(choice);
  const agents = config.entries.filter(({ agent }) => agent);
  if (agents.length > 1) throw new UsageError(`Name the agent: a URL, or one of ${listed(agents.map(({ id }) => id))}`);
  const { id, agent, reason = "it is an MCP server, not an agent" } = agents[0] ?? config.entries[0] ?? {};
  if (!agent) {
    const message = choice.entry === undefined
      ? `There is no agent that is on in ${config.name}; give an agent's URL`
      : `Cannot use ${JSON.stringify(id)}: ${reason}`;
    throw new ConfigError("CONFIG_INVALID", message);
  }
  const { given } = choice;
  const place = given && isUrl(given) ? [given] : [id, ...given ? ["--config", given] : []];
  const envFiles = args.all("env-file").flatMap((path) => ["--env-file", path]);
  const address = [...place, ...envFiles, ...headerWords(args)];
  return { agent, options: { ...remoteOptions(choice, config), id }, address };
}
