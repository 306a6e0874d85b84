// A schema's author writes a pattern in their own language's dialect. This reads what JavaScript, Python, Go and Java
// agree on or spell in a way of their own, and refuses what they would read differently.

export type PatternPiece =
  /** One character, or with `isEdge` a place such as `^` or `\b`. The test is sticky, and cannot backtrack. */
  | { test: RegExp; isEdge: boolean }
  | { choices: PatternPiece[][]; look?: { isBehind: boolean; isNegated: boolean } }
  | { repeated: PatternPiece; min: number; max: number };

const ESCAPE = String.raw`\\(?:[pPux]\{[^}]*\}|[pP]\w|ud[89ab]\w\w\\ud\w{3}|u\w{4}|x\w\w|c\w|[^])`;
const CLASS = String.raw`\[(?:\[:\w+:\]|\\[^]|[^\\\]])*\]`;
const GROUP = String.raw`\((?:\?(?:<?[=!]|P?<\w+>|:))?`;
const COUNT = String.raw`(?:[*+?]|\{(?:\d+(?:,\d*)?|,\d+)\})\??`;
const TOKEN = new RegExp([ESCAPE, CLASS, GROUP, `(?<count>${COUNT})`, "[^]"].join("|"), "giu");
/** In a class: an escape, a POSIX class, or a hyphen beside a class, where it cannot make a range. */
const IN_CLASS = new RegExp(String.raw`${ESCAPE}|\[:\w+:\]|(?<=\\[dsw])-|-(?=\\[dsw])`, "giu");
const MAX_LENGTH = 16_000;
const MAX_NESTING = 50;

const EDGES: Record<string, string> = { "\\A": "(?<![^])", "\\Z": "(?![^])", "\\z": "(?![^])" };
const POSIX: Record<string, string> = {
  "[:alpha:]": "A-Za-z",
  "[:alnum:]": "A-Za-z0-9",
  "[:digit:]": "0-9",
  "[:lower:]": "a-z",
  "[:upper:]": "A-Z",
  "[:space:]": "\\s",
  "[:xdigit:]": "A-Fa-f0-9",
};

/** One character or escape as the `u` flag wants it, which refuses `\-`, a lone `{`, `\pL` and `\x{e9}`. */
function respell(token: string): string {
  if (token.startsWith("[:")) return POSIX[token] ?? "\\:";
  if (/^\\[a-z\d]/i.test(token)) return token.replace(/^\\x\{/, "\\u{").replace(/^(\\p)(\w)$/i, "$1{$2}");
  return `\\u{${token.replace(/^\\(?=[^])/, "").codePointAt(0)!.toString(16)}}`;
}

function atomOf(token: string, flags: string): PatternPiece {
  const isEdge = /^([$^]|\\[AZzbB])$/.test(token);
  const isClass = token.length > 1 && token.startsWith("[");
  if (/^\\[1-9k]/.test(token)) throw new SyntaxError("a reference to a group cannot be checked in bounded time");
  const spelled = isClass ? `[${token.slice(1, -1).replace(IN_CLASS, respell)}]` : respell(token);
  try {
    return { test: new RegExp(isEdge || token === "." ? EDGES[token] ?? token : spelled, `uy${flags}`), isEdge };
  } catch {
    throw new SyntaxError(`JavaScript has no ${token}`);
  }
}

function countOf(token: string): { min: number; max: number } {
  const [min, max = min] = { "*": ["0", ""], "+": ["1", ""], "?": ["0", "1"] }[token[0]] ??
    token.replace(/[{}?]/g, "").split(",");
  if (max && Number(max) < Number(min)) throw new SyntaxError(`${token} counts backwards`);
  return { min: Number(min), max: max ? Number(max) : Infinity };
}

/** Throws a `SyntaxError` with the reason if the pattern cannot be used. */
export function parsePattern(pattern: string): PatternPiece {
  if (pattern.length > MAX_LENGTH) throw new SyntaxError(`it is over ${MAX_LENGTH} characters`);
  const [head = "", start = "", flags = ""] = /^(\^?)\(\?([ims]+)\)/.exec(pattern) ?? [];
  let mayNestClasses = false;
  const root = { choices: [[] as PatternPiece[]] };
  const open = [root];
  for (const { 0: token, groups } of (start + pattern.slice(head.length)).matchAll(TOKEN)) {
    // Java has classes within classes, and all but JavaScript read a bracket that opens one as a member.
    mayNestClasses ||= /^\[(.*\[|\^?\]$)/s.test(token.replace(IN_CLASS, "x"));
    if (mayNestClasses && token === "]") throw new SyntaxError("languages pair its square brackets differently");
    const { choices } = open[open.length - 1];
    const pieces = choices[choices.length - 1];
    if (groups?.count) {
      const repeated = pieces.pop();
      if (!repeated) throw new SyntaxError('it has a group that opens with an unknown "(?", or a count of nothing');
      if ("repeated" in repeated) throw new SyntaxError(`JavaScript has no ${token} after a count`);
      pieces.push({ repeated, ...countOf(token) });
    } else if (token.startsWith("(")) {
      const look = /[=!]$/.test(token) ? { isBehind: token.includes("<"), isNegated: token.endsWith("!") } : undefined;
      const group = { choices: [[]], look };
      pieces.push(group);
      if (open.push(group) > MAX_NESTING) throw new SyntaxError(`it is nested more than ${MAX_NESTING} deep`);
    } else if (token === "[" || token === "\\" || (token === ")" && open.length === 1)) {
      throw new SyntaxError(`a "${token}" has no partner`);
    } else if (token === ")") open.pop();
    else if (token === "|") choices.push([]);
    else pieces.push(atomOf(token, flags));
  }
  if (open.length > 1) throw new SyntaxError('a "(" has no partner');
  return root;
}
