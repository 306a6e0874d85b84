// Which of an agent's skills and of a server's tools an entry keeps.
import type { Agent } from "./agent.ts";
import type { McpServerConfig } from "./mcp_server.ts";

/** Whether a name fits a pattern, in which `*` stands for any text. */
function matches(pattern: string, name: string): boolean {
  const [head, ...pieces] = pattern.split("*");
  const tail = pieces.pop();
  if (tail === undefined) return name === head;
  let at = head.length;
  for (const piece of pieces) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.startsWith(head) && name.slice(at).endsWith(tail);
}

/** The lists may name a tool as the server does (`ownName`) or as the toolkit does (`name`). */
export function keepsTool(
  { includeTools, excludeTools = [] }: McpServerConfig,
  ownName: string,
  name: string,
): boolean {
  const isIn = (list: string[]): boolean => list.some((pattern) => matches(pattern, ownName) || matches(pattern, name));
  return (!includeTools || isIn(includeTools)) && !isIn(excludeTools);
}

export function keepsSkill({ skills }: Agent, id: string, name: string): boolean {
  return !skills || skills.includes(id) || skills.includes(name);
}
