// Finds where a card breaks the specification. The client forgives most of this; other clients do not.
import { closest } from "../config/closest.ts";
import { isObject, type JsonObject, listOf } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { CARD_V03, CARD_V1, type Shape } from "../protocol/card_shape.ts";
import { readCard } from "../protocol/dialects/calling/read_card.ts";

/** The keys and indexes that lead from the card to a value. */
export type CardPath = (string | number)[];

export interface CardFault {
  path: CardPath;
  /** The path, what is wrong there, and the fix. */
  message: string;
}

export interface SpecReport {
  /** The version that the card was held to. */
  spec: "1.0" | "0.3";
  faults: CardFault[];
}

const NOUNS = { text: "text", boolean: "true or false", list: "a list", map: "an object", object: "an object" };
/** A gRPC interface has this in place of a URL. */
const HOST_AND_PORT = /^[\w.-]+:\d+$/;

function fault(path: CardPath, problem: string): CardFault {
  const steps = path.map((step) =>
    typeof step === "string" && /^\w+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`
  );
  return { path, message: `${steps.join("").replace(/^\./, "")} ${problem}` };
}

/** The smallest value that has this shape. */
function exampleOf(shape: Shape): unknown {
  switch (shape.kind) {
    case "text":
      return shape.example;
    case "boolean":
      return true;
    case "list":
      return [exampleOf(shape.of)];
    case "map":
      return { name: exampleOf(shape.of) };
    case "tagged": {
      const [[type, first]] = Object.entries(shape.types);
      return { type, ...exampleOf(first) as JsonObject };
    }
    case "object": {
      const all = Object.entries(shape.fields);
      const needed = shape.takesOne ? all.slice(0, 1) : all.filter(([, field]) => field.isRequired);
      return Object.fromEntries(needed.map(([name, field]) => [name, exampleOf(field)]));
    }
  }
}

function like(shape: Shape): string {
  return JSON.stringify(exampleOf(shape), null, 1).replace(/\n */g, " ");
}

function nounOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return NOUNS.list;
  return { string: NOUNS.text, number: "a number", boolean: NOUNS.boolean }[typeof value as string] ?? NOUNS.object;
}

function textProblem(value: string, { choices, format, example }: Shape & { kind: "text" }): string | undefined {
  if (choices && !choices.includes(value)) return `is ${quote(value)}; write one of ${choices.map(quote).join(", ")}`;
  if (format === "url" && value && !URL.canParse(value) && !HOST_AND_PORT.test(value)) {
    return `is not an absolute URL; write it like ${quote(example)}`;
  }
  if (format === "version" && !/^\d+\.\d+(\.\d+)?$/.test(value)) {
    return `is not a version; write it like ${quote(example)}`;
  }
  return undefined;
}

function* objectFaults(
  value: JsonObject,
  { fields, takesOne }: Shape & { kind: "object" },
  path: CardPath,
  isV1: boolean,
): Generator<CardFault> {
  // Protobuf's JSON reads null as "not set".
  const isSet = (name: string): boolean => value[name] !== undefined && !(isV1 && value[name] === null);
  const absent = Object.keys(fields).filter((name) => !isSet(name));
  // An unknown key is allowed, unless it is plainly a field under another spelling.
  const misspelt = new Set<string>();
  for (const key of Object.keys(value).filter((key) => !Object.hasOwn(fields, key))) {
    const meant = closest(key, absent);
    if (!meant || !(fields[meant].isRequired || key.replace(/[_-]/g, "").toLowerCase() === meant.toLowerCase())) {
      continue;
    }
    misspelt.add(meant);
    yield fault([...path, key], `is not a field; rename it to "${meant}"`);
  }
  for (const [name, field] of Object.entries(fields)) {
    if (isSet(name)) yield* valueFaults(value[name], field, [...path, name], isV1);
    else if (field.isRequired && !misspelt.has(name)) {
      yield fault([...path, name], `is missing; add "${name}": ${like(field)}`);
    }
  }
  if (takesOne && Object.keys(fields).filter(isSet).length + misspelt.size !== 1) {
    yield fault(path, `must have exactly one of ${Object.keys(fields).map(quote).join(", ")}`);
  }
}

function* valueFaults(value: unknown, shape: Shape, path: CardPath, isV1: boolean): Generator<CardFault> {
  const expected = NOUNS[shape.kind === "tagged" ? "object" : shape.kind];
  if (nounOf(value) !== expected) {
    yield fault(path, `is ${nounOf(value)}, and must be ${expected}; write it like ${like(shape)}`);
  } else if (isV1 && shape.isRequired && (value === "" || (Array.isArray(value) && value.length === 0))) {
    // 1.0 §5.7: a required field must be set, and a required list must have an item.
    yield fault(path, `is empty; fill it in, like ${like(shape)}`);
  } else if (shape.kind === "text") {
    const problem = textProblem(value as string, shape);
    if (problem) yield fault(path, problem);
  } else if (shape.kind === "list" || shape.kind === "map") {
    const items = Array.isArray(value) ? value.entries() : Object.entries(value as JsonObject);
    for (const [step, item] of items) yield* valueFaults(item, shape.of, [...path, step], isV1);
  } else if (shape.kind === "tagged") {
    const chosen = Object.entries(shape.types).find(([type]) => type === (value as JsonObject).type);
    if (chosen) yield* valueFaults(value, chosen[1], path, isV1);
    else yield fault([...path, "type"], `must be one of ${Object.keys(shape.types).map(quote).join(", ")}`);
  } else if (shape.kind === "object") {
    yield* objectFaults(value as JsonObject, shape, path, isV1);
  }
}

function* repeatedIds({ skills }: JsonObject): Generator<CardFault> {
  const seen = new Set<unknown>();
  for (const [index, skill] of listOf(skills).entries()) {
    if (!isObject(skill) || !skill.id) continue;
    if (seen.has(skill.id)) yield fault(["skills", index, "id"], "is also that of an earlier skill; give each its own");
    seen.add(skill.id);
  }
}

/** A card is held to 0.3 if it has that version's endpoint or claims it, and lists no interfaces as 1.0 does. */
export function specFaults(card: JsonObject): SpecReport {
  const claimsOld = card.protocolVersion === undefined
    ? card.url !== undefined
    : /^"?0/.test(JSON.stringify(card.protocolVersion));
  const isV1 = !claimsOld || (card.supportedInterfaces ?? card.supported_interfaces) !== undefined;
  const faults = [...valueFaults(card, isV1 ? CARD_V1 : CARD_V03, [], isV1), ...repeatedIds(card)];
  return { spec: isV1 ? "1.0" : "0.3", faults };
}

/** Whether a file that was given as a config is an agent's card. A name alone could be a `package.json`. */
export function isCard(json: JsonObject): boolean {
  const cardKeys = ["skills", "capabilities", "supportedInterfaces", "protocolVersion", "url"];
  return readCard(json) !== undefined && "name" in json && cardKeys.some((key) => key in json);
}
