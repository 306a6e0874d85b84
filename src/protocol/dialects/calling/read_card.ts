// Published cards mix the versions' shapes and break each of them, so nothing here is required.
import { fieldsOf, isObject, type JsonObject, listOf, textOf, textsOf } from "../../../lib/json.ts";
import type { AgentCard, AgentInterface, AgentSkill } from "../../card.ts";

/** Every skill shares them, so their number multiplies the work on a card. */
const MAX_DEFAULT_MODES = 100;

/** Text, also where a number or a boolean stands for it, as in `"protocolVersion": 0.3`. */
function wordOf(value: unknown): string {
  return typeof value === "object" || value === undefined ? "" : String(value).trim();
}

function isOn(value: unknown): boolean {
  return /^true$/i.test(wordOf(value));
}

function readInterface(wire: JsonObject): AgentInterface {
  const binding = wordOf(wire.protocolBinding ?? wire.transport);
  const tenant = textOf(wire.tenant);
  return {
    url: wordOf(wire.url),
    binding: /^(json.?rpc.{0,4}|https?|)$/i.test(binding)
      ? "JSONRPC"
      : /^(http.?json|rest)$/i.test(binding)
      ? "HTTP+JSON"
      : binding,
    version: wordOf(wire.protocolVersion),
    ...(tenant && { tenant }),
  };
}

function readInterfaces(card: JsonObject): AgentInterface[] {
  const listed = (value: unknown): JsonObject[] => listOf(value).filter(isObject).map(fieldsOf);
  const supported = listed(card.supportedInterfaces);
  const additional = listed(card.additionalInterfaces);
  // A card with no endpoint at all gets one with an empty URL, which stands for the card's own origin.
  const main = card.url || supported.length + additional.length === 0
    ? [{ url: card.url, transport: card.preferredTransport }]
    : [];
  return [...supported, ...main, ...additional].map(readInterface);
}

function readSkill(value: unknown, defaultModes: string[]): AgentSkill {
  const wire = isObject(value) ? fieldsOf(value) : { id: value };
  const id = wordOf(wire.id) || wordOf(wire.name);
  const modes = textsOf(wire.inputModes);
  const tags = textsOf(wire.tags);
  return {
    id,
    name: wordOf(wire.name) || id,
    description: wordOf(wire.description),
    examples: textsOf(wire.examples),
    ...(tags.length > 0 && { tags }),
    inputModes: modes.length ? modes : defaultModes,
  };
}

/** A scheme is flat (0.3), under a key that names its kind (1.0), or under `$case` (the JS SDK's in-memory form). */
function describeScheme(value: unknown): string {
  const outer = fieldsOf(value);
  const boxed = fieldsOf(outer.scheme);
  const kind = wordOf(outer.type ?? boxed.$case ?? Object.keys(outer)[0]);
  const { scheme, name, location, in: place } = fieldsOf(boxed.value ?? outer[kind] ?? outer);
  if (/^apikey/i.test(kind)) return `an API key in ${wordOf(location ?? place)} ${JSON.stringify(wordOf(name))}`;
  return `${(wordOf(scheme) || kind).replace("SecurityScheme", "")} authentication`;
}

/** The card that some JSON holds, or `undefined` if nothing in it suggests one. */
export function readCard(json: unknown): AgentCard | undefined {
  const card = fieldsOf(json);
  if (!(card.name || card.skills || card.url || card.supportedInterfaces)) return undefined;
  const can = Array.isArray(card.capabilities)
    ? Object.fromEntries(textsOf(card.capabilities).map((name) => [name, true]))
    : fieldsOf(card.capabilities);
  const defaultModes = textsOf(card.defaultInputModes).slice(0, MAX_DEFAULT_MODES);
  return {
    name: wordOf(card.name) || "agent",
    description: wordOf(card.description),
    version: wordOf(card.version),
    skills: listOf(card.skills).map((skill) => readSkill(skill, defaultModes)).filter((skill) => skill.id),
    interfaces: readInterfaces(card),
    capabilities: {
      streaming: isOn(can.streaming),
      pushNotifications: isOn(can.pushNotifications),
      extendedAgentCard: isOn(can.extendedAgentCard ?? card.supportsAuthenticatedExtendedCard),
      extensions: listOf(can.extensions).map(fieldsOf)
        .map(({ uri, required }) => ({ uri: wordOf(uri), required: isOn(required) }))
        .filter(({ uri }) => uri),
    },
    security: Object.values(fieldsOf(card.securitySchemes)).map(describeScheme),
    json: json as JsonObject,
  };
}

/** What `readCard` had to forgive, each with the fix for the card's author. Only what can change a call is listed. */
export function cardProblems(card: AgentCard, hasSkills = card.skills.length > 0): string[] {
  const wire = fieldsOf(card.json);
  const skills = listOf(wire.skills);
  const supported = listOf(wire.supportedInterfaces).map(fieldsOf);
  const bindings = [wire.preferredTransport, ...supported.map((entry) => entry.protocolBinding)];
  const read = new Set(["JSONRPC", ...card.interfaces.map((entry) => entry.binding)]);
  const misspelt = bindings.map(textOf).find((binding) => binding && !read.has(binding));
  const checks: [found: unknown, problem: string][] = [
    [!wire.name, 'has no "name", so it is called "agent"; add one, or set "prefix" in the config'],
    [!hasSkills, 'lists no skills, so one tool stands for the whole agent; list them in "skills"'],
    [
      skills.some((skill) => typeof skill === "string"),
      'has skills that are plain strings; make each an object with an "id", a "name" and a "description"',
    ],
    [
      skills.some((skill) => isObject(skill) && !skill.id && skill.name),
      'has skills without an "id", so their names are used; give each an "id"',
    ],
    [skills.length > card.skills.length, 'has skills with no "id" or "name", which are left out; give each an "id"'],
    [
      new Set(card.skills.map((skill) => skill.id)).size < card.skills.length,
      'has skills that share an "id", which the agent cannot tell apart; give each its own',
    ],
    [
      wire.capabilities !== undefined && !isObject(wire.capabilities),
      'has "capabilities" that is not an object; write it like { "streaming": true }',
    ],
    [misspelt, `has the binding ${JSON.stringify(misspelt)}; write "JSONRPC" or "HTTP+JSON"`],
    [
      supported.some((entry) => !entry.protocolBinding || !entry.protocolVersion),
      'has "supportedInterfaces" without a "protocolBinding" or "protocolVersion", so JSONRPC and 0.3 are assumed; add them',
    ],
    [
      !supported.length && /^1/.test(textOf(wire.protocolVersion) ?? ""),
      'claims version 1.0 but has the shape of 0.3, which is tried first; list the endpoint in "supportedInterfaces"',
    ],
  ];
  return checks.filter(([found]) => found).map(([, problem]) => `The card ${problem}`);
}
