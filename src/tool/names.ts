/** What OpenAI, Anthropic and Gemini all accept. One name outside it fails a whole model request. */
export const LEGAL_NAME = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;

const HASH_LENGTH = 6;
const MAX_STEM = 64 - 1 - HASH_LENGTH;
/** However long the id, this much of the prefix is kept, so that a model can still tell whose tool it is. */
const MIN_PREFIX = 20;
/** A longer prefix is cut and hashed once, since a card may have a huge name and it is processed for every skill. */
const MAX_PREFIX = 256;

/** FNV-1a. Names end up in prompts and allow-lists, so this must never change. */
export function hash(text: string): string {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return (state >>> 0).toString(36).padStart(HASH_LENGTH, "0").slice(-HASH_LENGTH);
}

function replaceIllegal(text: string): string {
  return text.replace(/[^\w-]/gu, "_");
}

/** The Latin words of a text, without their accents. */
function latinWords(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").match(/[a-zA-Z\d-]+/g)?.join("_") ?? "";
}

function withLegalStart(name: string): string {
  return /^[\d-]/.test(name) ? `_${name}` : name;
}

/** As much of both parts as fits before a hash. */
function stem(prefix: string, id: string): string {
  const tail = latinWords(id);
  const head = withLegalStart(latinWords(prefix) || "tool").slice(0, Math.max(MIN_PREFIX, MAX_STEM - 1 - tail.length));
  return (tail ? `${head}_${tail}` : head).slice(0, MAX_STEM);
}

/** A legal name with a suffix that depends only on the name and the seed. */
export function withSuffix(name: string, seed: string): string {
  return `${name.slice(0, MAX_STEM)}_${hash(`${name}\n${seed}`)}`;
}

/** Whether a name could have come from `withSuffix(original, …)`. */
export function isSuffixed(name: string, original: string): boolean {
  return name.slice(0, -HASH_LENGTH) === `${original.slice(0, MAX_STEM)}_`;
}

/**
 * A legal and distinct name for each id: `<prefix>_<id>` with `_` for each illegal character. A name that is too long,
 * is shared, or has no letter or digit left gets what is readable of it and a hash of the original.
 */
export function toolNames(fullPrefix: string, ids: string[]): string[] {
  const prefix = fullPrefix.length > MAX_PREFIX ? fullPrefix.slice(0, MAX_PREFIX) + hash(fullPrefix) : fullPrefix;
  const wanted = ids.map((id) => withLegalStart(replaceIllegal(id ? `${prefix}_${id}` : prefix)));
  const counts = new Map<string, number>();
  for (const name of wanted) counts.set(name, (counts.get(name) ?? 0) + 1);

  const taken = new Set<string>();
  const kept = wanted.map((name, index) => {
    // Of "a.b" and "a_b", the id that was not altered keeps the name, whichever comes first.
    const hasFirstClaim = counts.get(name) === 1 || (replaceIllegal(ids[index]) === ids[index] && !taken.has(name));
    if (!hasFirstClaim || !LEGAL_NAME.test(name) || !/[^_-]/.test(name)) return undefined;
    taken.add(name);
    return name;
  });
  return ids.map((id, index) => {
    let name = kept[index];
    if (name) return name;
    name = withSuffix(stem(prefix, id), `${prefix}\n${id}`);
    while (taken.has(name)) name = withSuffix(stem(prefix, id), `${name}\n${index}`);
    taken.add(name);
    return name;
  });
}
