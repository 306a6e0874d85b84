import { isObject, listOf, textOf } from "../../../lib/json.ts";
import type { AgentCard } from "../../card.ts";
import { fieldsOf } from "./read_card.ts";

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
