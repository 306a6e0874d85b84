import { ConfigError } from "../lib/errors.ts";
import { type CommandLine, onlyPositional } from "./arguments.ts";
import { holdsCard } from "./card/card_file.ts";
import { examine } from "./check/examine.ts";
import { printReport } from "./check/print.ts";
import { toJson } from "./check/report.ts";
import { chooseConfig, chooseEntry, loadChoice, namesFile } from "./config.ts";
import { interruption } from "./interrupt.ts";
import { commandLine } from "./invocation.ts";
import { stderr, stdout } from "./terminal.ts";

export async function run(args: CommandLine): Promise<number> {
  const word = onlyPositional(args);
  const choice = word && namesFile(word) ? chooseConfig(args, word) : chooseEntry(args, word);
  const config = await loadChoice(choice);
  if (config.entries.length === 0 && choice.file && await holdsCard(choice.file)) {
    const fix = `to check it, run: ${commandLine("card", config.name, "--strict")}`;
    throw new ConfigError("CONFIG_INVALID", `${JSON.stringify(config.name)} is an agent's card, not a config; ${fix}`);
  }
  const report = await examine(choice, config, interruption(), (ids) => stderr.status(`Checking ${ids.join(", ")}…`));
  stderr.clearStatus();
  if (args.has("json")) stdout.json(toJson(report));
  else printReport(report, config.name);
  return report.ok ? 0 : 1;
}
