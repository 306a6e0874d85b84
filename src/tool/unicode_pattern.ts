/** A class, a count, an escape, or a bracket that is part of none of them. */
const PIECE = /\[(?:\\.|[^\\\]])*\]|\{\d+(?:,\d*)?\}|\\[pPu]\{[^}]*\}|\\.|[{}\]]/g;

function literal(character: string): string {
  return `\\u{${character.codePointAt(0)!.toString(16)}}`;
}

function mendPiece(piece: string): string {
  if (piece.length === 1) return literal(piece);
  const escaped = piece.replace(/\\(.)/g, (escape, next) => /[a-z\d]/i.test(next) ? escape : literal(next));
  return piece.startsWith("[") ? escaped.replace(/(?<=\\[dsw])-|-(?=\\[dsw])/gi, literal) : escaped;
}

/**
 * The same pattern in a form that compiles with the `u` flag, which the validator sets. Without that flag JavaScript, like
 * Python, also takes `\-`, `[\w-.]` and a lone `{`.
 */
export function unicodePattern(pattern: string): string {
  try {
    new RegExp(pattern, "u");
    return pattern;
  } catch {
    return pattern.replace(PIECE, mendPiece);
  }
}
