import { ConfigError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { readCard } from "../protocol/dialects/calling/read_card.ts";
import { connect } from "../client/calls/connect.ts";
import { type CommandLine, onlyPositional } from "./arguments.ts";
import { type CardFile, readCardFile } from "./card/card_file.ts";
import { specFaults } from "./card/faults.ts";
import { printCard } from "./card/print.ts";
import { chooseAgent } from "./choose_agent.ts";
import { namesFile } from "./config.ts";
import { oneLine } from "./printable.ts";
import { counted, stderr, stdout } from "./terminal.ts";
import { isUrl } from "./url.ts";

/** Gives the card even if the agent cannot be called, as when it requires an extension. No endpoint on it is dialled. */
async function servedCard(args: CommandLine, word: string | undefined): Promise<CardFile> {
  const { agent, options } = await chooseAgent(args, word);
  let json: JsonObject = {};
  let isServed = false;
  const verifyCard = (card: JsonObject): void => {
    json = card;
    isServed = true;
  };
  stderr.status("Loading…");
  await connect(agent, { ...options, verifyCard }).catch((error) => {
    if (!isServed) throw error;
  });
  stderr.clearStatus();
  return { json, faults: [], lineOf: () => undefined };
}

function reportFaults(card: CardFile, asJson: boolean): number {
  const { spec, faults: inFields } = specFaults(card.json);
  const faults = [...card.faults, ...inFields].map(({ path, message }) => ({ path, message, line: card.lineOf(path) }));
  const ok = faults.length === 0;
  if (asJson) {
    stdout.json({ ok, spec, faults });
  } else if (ok) {
    stdout.line(`✓ The card follows A2A ${spec}`, "green");
  } else {
    for (const { line, message } of faults) {
      stdout.labelled("✗ ", oneLine(line ? `line ${line}: ${message}` : message), "red");
    }
    stdout.line(`\nThe card has ${counted(faults.length, "fault")} by A2A ${spec}`, "red");
  }
  return ok ? 0 : 1;
}

export async function run(args: CommandLine): Promise<number> {
  const word = onlyPositional(args);
  const source = word && !isUrl(word) && namesFile(word) ? await readCardFile(word) : await servedCard(args, word);
  const card = readCard(source.json);
  if (!card) {
    const fix = "agents" in source.json ? "it is a config, so give it with --config" : 'it has no "name" or "skills"';
    throw new ConfigError("CARD_INVALID", `${JSON.stringify(word)} is not an agent's card: ${fix}`);
  }
  if (args.has("strict")) return reportFaults(source, args.has("json"));
  if (args.has("json")) stdout.json(card.json);
  else printCard(card);
  return 0;
}
