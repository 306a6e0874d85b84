// `RegExp` backtracks, so `^(\w+ ?)*$` takes minutes on forty letters. This follows every way through a pattern at once
// (Thompson's construction), and reads each character once. RE2 does the same, but has no lookahead, which Zod writes.
import { parsePattern, type PatternPiece } from "./pattern_syntax.ts";

/** Is told of the steps that are taken, and throws when there have been too many. */
export type Spend = (steps: number) => void;

export type Matcher = (text: string, spend: Spend) => boolean;

interface State {
  next: State[];
  /** What the next character must be. */
  reads?: RegExp;
  /** What must hold at this place, for a state that reads nothing. */
  edge?: RegExp;
  look?: { start: State; isBehind: boolean; isNegated: boolean };
  /** When it was last reached. */
  reachedAt?: number;
}

/** How many states make about as much work as one schema's check of a small value. */
const STATES_IN_A_STEP = 8;
/** For all the patterns of one schema. */
export const MAX_STATES = 200_000;
const END: State = { next: [] };
let clock = 0;

/** The first state of a piece that is followed by `next`. With `isBackward`, it reads the text from right to left. */
function build(piece: PatternPiece, next: State, isBackward: boolean, spend: Spend): State {
  spend(1);
  if ("test" in piece) return piece.isEdge ? { next: [next], edge: piece.test } : { next: [next], reads: piece.test };
  if ("repeated" in piece) {
    const once = (then: State): State => build(piece.repeated, then, isBackward, spend);
    let first: State = { next: [next] };
    if (piece.max === Infinity) first.next.push(once(first));
    else for (let count = piece.min; count < piece.max; count++) first = { next: [next, once(first)] };
    for (let count = 0; count < piece.min; count++) first = once(first);
    return first;
  }
  const { choices, look } = piece;
  // A lookahead holds wherever its pattern can end when it is read backward, which one pass finds for the whole text.
  if (look) return { next: [next], look: { ...look, start: build({ choices }, END, !look.isBehind, spend) } };
  const prepend = (then: State, member: PatternPiece): State => build(member, then, isBackward, spend);
  spend(choices.length);
  return { next: choices.map((row) => isBackward ? row.reduce(prepend, next) : row.reduceRight(prepend, next)) };
}

function holdsAt(test: RegExp, text: string, index: number): boolean {
  test.lastIndex = index;
  return test.test(text);
}

/** Has a 1 at each place where a match ends. */
function endsOf(start: State, text: string, isBackward: boolean, spend: Spend): Uint8Array {
  const ends = new Uint8Array(text.length + 1);
  const looks = new Map<State, Uint8Array>();
  const pending: State[] = [];
  const reading: State[] = [];
  for (let index = isBackward ? text.length : 0;;) {
    const now = ++clock;
    let reached = 0;
    pending.push(start);
    for (let state; (state = pending.pop());) {
      reached++;
      if (state === END) ends[index] = 1;
      if (state.reachedAt === now) continue;
      state.reachedAt = now;
      const { reads, edge, look } = state;
      if (look && !looks.has(state)) looks.set(state, endsOf(look.start, text, !look.isBehind, spend));
      if (reads) reading.push(state);
      else if (look ? !looks.get(state)![index] === look.isNegated : !edge || holdsAt(edge, text, index)) {
        for (const next of state.next) pending.push(next);
      }
    }
    spend(reached / STATES_IN_A_STEP);
    if (index === (isBackward ? 0 : text.length)) return ends;
    const width = text.codePointAt(isBackward ? index - 2 : index)! > 0xffff ? 2 : 1;
    const from = isBackward ? index - width : index;
    for (let state; (state = reading.pop());) if (holdsAt(state.reads!, text, from)) pending.push(state.next[0]);
    index += isBackward ? -width : width;
  }
}

/** Throws if the pattern cannot be used. `room` is what is left for its schema's patterns, whose counts are written out. */
export function matcherOf(pattern: string, room: { states: number } = { states: MAX_STATES }): Matcher {
  const start = build(parsePattern(pattern), END, false, (states) => {
    if ((room.states -= states) < 0) throw new RangeError('its counts are too large; use "maxLength"');
  });
  return (text, spend) => endsOf(start, text, false, spend).includes(1);
}

export function isUsablePattern(pattern: string): boolean {
  try {
    matcherOf(pattern);
    return true;
  } catch {
    return false;
  }
}
