import { quote } from "../../lib/quote.ts";
import { closest } from "../../config/closest.ts";
import type { McpServerConfig } from "../../config/mcp_server.ts";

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

/**
 * Applies an entry's `includeTools` and `excludeTools`, which may name a tool as the server does (`ownNames`) or as the
 * toolkit does (`names`). Gives the positions of the tools to keep, and a problem for each name that matches no tool.
 */
export function filterTools(
  server: McpServerConfig,
  ownNames: string[],
  names: string[],
): { kept: number[]; problems: string[] } {
  const { includeTools, excludeTools = [] } = server;
  const isIn = (list: string[], index: number): boolean =>
    list.some((pattern) => matches(pattern, ownNames[index]) || matches(pattern, names[index]));
  const kept = [...names.keys()].filter((index) =>
    (!includeTools || isIn(includeTools, index)) && !isIn(excludeTools, index)
  );
  const problemsIn = (list: string[], purpose: string): string[] =>
    list.filter((name) => !name.includes("*") && !ownNames.includes(name) && !names.includes(name)).map((name) => {
      const meant = closest(name, ownNames);
      const fix = meant ? `did you mean ${quote(meant)}?` : "correct or remove it";
      return `the list of tools to ${purpose} names ${quote(name)}, which is not one of its tools; ${fix}`;
    });
  return { kept, problems: [...problemsIn(includeTools ?? [], "keep"), ...problemsIn(excludeTools, "leave out")] };
}
