import { statSync } from "node:fs";
import { connect } from "../client/calls/connect.ts";
import { type Document, parseDocument } from "../config/jsonc.ts";
import { isObject, type JsonObject, tryParse } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { readTextFile } from "../platform/file.ts";
import type { AgentCard } from "../protocol/card.ts";
import { readCard } from "../protocol/dialects/calling/read_card.ts";
import { CommandError, onlyPositional } from "./arguments.ts";
import { type CardFault, type CardPath, specFaults } from "./card_faults.ts";
import { chooseAgent, namesFile } from "./config.ts";
import type { Cli } from "./context.ts";
import { counted, oneLine } from "./terminal.ts";

/** As for a card that is served. */
const MAX_BYTES = 2 ** 20;

interface CardFile {
  json: JsonObject;
  /** Faults in the text, which the parsed card does not show. */
  faults: CardFault[];
  /** The line of a value, or of the nearest one above it that is there. */
  lineOf(path: CardPath): number | undefined;
}

function lineIn({ root, placeOf }: Document, path: CardPath): number | undefined {
  let line: number | undefined;
  let holder: unknown = root;
  for (const step of path) {
    if (typeof holder !== "object" || holder === null) break;
    if (isObject(holder)) line = placeOf(holder, `${step}`)?.line ?? line;
    holder = (holder as JsonObject)[step];
    // An item of a list has no key of its own, so its first key stands for it.
    if (typeof step === "number" && isObject(holder)) line = placeOf(holder, Object.keys(holder)[0])?.line ?? line;
  }
  return line;
}

async function readCardFile(cli: Cli, path: string): Promise<CardFile> {
  const fail = (why: string): never => {
    throw new CommandError(`Cannot read ${JSON.stringify(path)}: ${why}`);
  };
  if ((statSync(cli.path(path), { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) fail("it is larger than 1 MiB");
  const text = await readTextFile(cli.path(path));
  if (!text.trim()) fail("it is empty");
  const strict = tryParse(text);
  if (strict !== undefined && !isObject(strict)) fail("it is not an object, so it is not an agent's card");
  // The config's reader takes comments and trailing commas, and names the place of a mistake.
  const document = parseDocument(text, JSON.stringify(path));
  const messages = [...document.repeats].flatMap(([holder, keys]) =>
    [...keys].map((key) => `${quote(key)} on line ${document.placeOf(holder, key)?.line} is a duplicate; keep one`)
  );
  if (strict === undefined) messages.push("The file is not plain JSON; remove its comments and trailing commas");
  const faults = messages.map((message) => ({ path: [], message }));
  return { json: document.root, faults, lineOf: (path) => lineIn(document, path) };
}

/** Gives the card even if the agent cannot be called, as when it requires an extension. No endpoint on it is dialled. */
async function servedCard(cli: Cli, word: string | undefined): Promise<CardFile> {
  const { agent, options } = await chooseAgent(cli, word);
  let json: JsonObject | undefined;
  const verifyCard = (card: JsonObject): void => void (json = card);
  cli.stderr.status("Loading…");
  await connect(agent, { ...options, verifyCard }).catch((error) => {
    if (!json) throw error;
  });
  cli.stderr.clearStatus();
  return { json: json!, faults: [], lineOf: () => undefined };
}

function reportFaults(cli: Cli, card: CardFile): number {
  const { spec, faults: inFields } = specFaults(card.json);
  const faults = [...card.faults, ...inFields].map(({ path, message }) => ({ path, message, line: card.lineOf(path) }));
  const ok = faults.length === 0;
  if (cli.has("json")) {
    cli.stdout.json({ ok, spec, faults });
  } else if (ok) {
    cli.stdout.line(`✓ The card follows A2A ${spec}`, "green");
  } else {
    for (const { line, message } of faults) {
      cli.stdout.labelled("✗ ", oneLine(line ? `line ${line}: ${message}` : message), "red");
    }
    cli.stdout.line(`\nThe card has ${counted(faults.length, "fault")} by A2A ${spec}`, "red");
  }
  return ok ? 0 : 1;
}

function printCard({ stdout }: Cli, card: AgentCard): void {
  const { name, version, description, interfaces, capabilities, security, skills } = card;
  stdout.write([oneLine(name), "bold"], [oneLine(version) && ` ${oneLine(version)}`, "dim"], "\n");
  stdout.facts({ about: description });
  for (const { url, binding, version } of interfaces) {
    stdout.facts({ endpoint: `${url || "not given"} (${[binding, version].filter(Boolean).join(", ")})` });
  }
  const { streaming, pushNotifications, extendedAgentCard, extensions } = capabilities;
  const features = [streaming && "streaming", pushNotifications && "webhooks", extendedAgentCard && "an extended card"];
  stdout.facts({ offers: features.filter(Boolean).join(", ") });
  for (const { uri, required } of extensions) stdout.facts({ extension: required ? `${uri} (required)` : uri });
  stdout.facts({ security: security.join(" or ") });

  for (const { id, name, description, inputModes, examples } of skills) {
    stdout.write("\n", ["Skill ", "dim"], [oneLine(id), "bold"], name === id ? "" : ` (${oneLine(name)})`, "\n");
    stdout.facts({ about: description, takes: inputModes.join(", ") });
    for (const example of examples) stdout.facts({ example });
  }
}

export async function run(cli: Cli): Promise<number> {
  const word = onlyPositional(cli);
  const source = word && namesFile(cli, word) ? await readCardFile(cli, word) : await servedCard(cli, word);
  const card = readCard(source.json);
  if (!card) {
    const fix = "agents" in source.json ? "it is a config, so give it with --config" : 'it has no "name" or "skills"';
    throw new CommandError(`${JSON.stringify(word)} is not an agent's card: ${fix}`);
  }
  if (cli.has("strict")) return reportFaults(cli, source);
  if (cli.has("json")) cli.stdout.json(card.json);
  else printCard(cli, card);
  return 0;
}
