// Reads a SKILL.md. People write its front matter as "key: any text", which other agents accept although it is
// often not YAML, or is YAML that drops part of the text. So each value is read alone, and only when it is needed.
import { isMap, isScalar, isSeq, type ParsedNode, parseDocument } from "yaml";
import { closest } from "../../config/closest.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { ContentSkill } from "../../toolkit/skill.ts";

/** Front matter is a few lines, so anything larger is a mistake. */
const MAX_CHARS = 64 * 1024;

/** In valid YAML, any unindented text before a colon is a key. */
const YAML_KEY = /^(?!-\s)([^\s#:{][^:]*):(?:\s|$)/;
/** Elsewhere a key is one word, since a line such as "Use it when: asked" is more likely to continue a sentence. */
const WORD_KEY = /^(["']?[\p{L}\p{N}_$][\p{L}\p{N}_.-]*["']?)\s*:(?!\/\/)/u;
/** An unindented line that is not a comment, a list item or the end of a bracket. */
const PROSE = /^[^\s#\]}-]/;
/** A comment after a one-word value. In a sentence, "#" is text. */
const COMMENT = /(^|\s)#(\s.*)?$/gm;
const DOCUMENT_END = "...";

/** A top-level key, with the text that follows its colon. */
interface FrontMatterField {
  key: string;
  /** The key's line in the file, from 1. */
  line: number;
  source: string;
}

/** YAML forbids these, but its parser takes them into keys and values, where nobody sees them. */
function refuseControlCharacters(lines: string[]): void {
  for (const [index, line] of lines.entries()) {
    const column = line.search(/[^\P{Cc}\t]/u);
    if (column < 0) continue;
    const code = line.charCodeAt(column).toString(16).toUpperCase().padStart(4, "0");
    throw new Error(
      `its front matter has the control character U+${code} at line ${index + 1}, column ${column + 1}; remove it`,
    );
  }
}

/** With the failsafe schema every scalar is text, so `name: 2048` and `description: no` stay as written. */
function parseYaml(text: string): ReturnType<typeof parseDocument> | undefined {
  const document = parseDocument(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });
  return document.errors.length === 0 ? document : undefined;
}

/** The fields of `text`, if it is a YAML mapping. */
function yamlFields(text: string): JsonObject | undefined {
  try {
    const fields: unknown = parseYaml(text)?.toJS();
    return isObject(fields) ? fields : undefined;
  } catch {
    // Text that starts with "*" parses as an alias, and fails only here.
    return undefined;
  }
}

function splitFields(lines: string[], keyPattern: RegExp): FrontMatterField[] {
  const indent = lines.find((line) => /^\s*[^\s#]/.test(line))?.match(/^\s*/)?.[0] ?? "";
  const fields: FrontMatterField[] = [];
  for (const [index, written] of lines.entries()) {
    const line = written.startsWith(indent) ? written.slice(indent.length) : written;
    const match = keyPattern.exec(line);
    const last = fields.at(-1);
    if (match) {
      const key = match[1].trim().replace(/^["']|["']$/g, "");
      fields.push({ key, line: index + 1, source: line.slice(match[0].length) });
    } else if (last && !line.startsWith("#") && line.trimEnd() !== DOCUMENT_END) {
      last.source += `\n${line}`;
    }
  }
  return fields;
}

function hasProse({ source }: FrontMatterField): boolean {
  return source.split("\n").slice(1).some((line) => PROSE.test(line));
}

/** Joins wrapped lines as YAML does: with a space, or with a line break where a line is empty. */
function unwrap(text: string): string {
  const paragraphs = text.split("\n").map((line) => line.trim()).join("\n").trim().split(/\n{2,}/);
  return paragraphs.map((paragraph) => paragraph.replaceAll("\n", " ")).join("\n");
}

/** A quoted or block value is read as YAML where it can be. Any other is the text as written. */
function readText(source: string): string {
  const written = source.trim();
  if (/^(["'|>]|!!str\s|&[\w-]+\s)/.test(written)) {
    const map = parseYaml(`value: ${source}\n`)?.contents;
    const node = isMap(map) && map.items.length === 1 && map.items[0].value;
    // A tag or an anchor may come before an unquoted value, which YAML ends at " #".
    if (isScalar(node) && !(node.type === "PLAIN" && node.comment)) return String(node.value);
  }
  return unwrap(withoutQuotes(written.replace(/^[|>][+-]?[ \t]*\n/, "")));
}

/** Removes quotes around the whole text, but not those of `"one" or "two"`, where the first closes early. */
function withoutQuotes(text: string): string {
  const [, quote, inside] = /^(["'])(.*)\1$/s.exec(text) ?? [];
  if (!quote) return text;
  const closesEarly = new RegExp(`^[^${quote}]*[^\\s${quote}]${quote}[\\s,.:;]`).test(inside);
  return closesEarly ? text : inside;
}

/** The items of `[a, b]`, of lines that start with "-", or the one item that any other text is. */
function splitItems(source: string): string[] {
  const uncommented = source.replace(/^[ \t]*#\s.*$/gm, "");
  const written = uncommented.trim();
  if (/^-\s/.test(written)) {
    const indent = /^([ \t]*)-\s/m.exec(source)?.[1] ?? "";
    return uncommented.split(new RegExp(`^${indent}-(?=\\s|$)`, "m")).slice(1);
  }
  if (!written.startsWith("[")) return [source];
  const list = parseYaml(written)?.contents;
  if (isSeq<ParsedNode>(list)) return list.items.map((item) => written.slice(item.range[0], item.range[1]));
  return written.endsWith("]") ? written.slice(1, -1).split(",") : [source];
}

function withoutComment(source: string): string {
  return /^\s*["']/.test(source) ? source : source.replace(COMMENT, "");
}

/** What the front matter says. `lines` starts at the file's first line, so that an error's line is the file's. */
function readFrontMatter(lines: string[], folderName: string): Omit<ContentSkill, "content"> {
  refuseControlCharacters(lines);
  // Text copied from a web page has no-break and zero-width spaces, which YAML takes as part of a word.
  const text = lines.join("\n").replaceAll("\u00A0", " ").replace(/[\u200B\uFEFF]/g, "");
  if (text.length > MAX_CHARS) throw new Error("its front matter is larger than 64 KiB; move the text below it");
  // Needed for aliases and for a mapping in braces.
  const yaml = yamlFields(text);
  const isInBraces = yaml && text.trimStart().startsWith("{");
  const fields = isInBraces ? [] : splitFields(text.split("\n"), yaml ? YAML_KEY : WORD_KEY);

  function sourceOf(key: string): string {
    const [field, duplicate] = fields.filter((field) => field.key === key);
    if (duplicate) {
      throw new Error(`its front matter has "${key}" at lines ${field.line} and ${duplicate.line}; remove one`);
    }
    const parsed = yaml?.[key];
    const needsYaml = !field || /^\s*(\*\S+\s*$|&\S+\s+[[-])/.test(field.source);
    return needsYaml && parsed ? JSON.stringify(parsed) : field?.source ?? "";
  }

  /** The rest of a value that continues in unindented lines, where one such as "user: Hello" was mistaken for a key. */
  function continuation(key: string): string {
    const index = fields.findIndex((field) => field.key === key);
    if (index < 0 || !hasProse(fields[index])) return "";
    const later = fields.slice(index + 1);
    const continued = later.slice(0, later.findLastIndex(hasProse) + 1);
    return continued.map(({ key, source }) => `\n${key}:${source}`).join("");
  }

  /** A value that must be there. The fallback does not count if the key seems to be misspelt. */
  function required(key: string, source: string, fallback?: string): string {
    const written = source.trim();
    if (/^[[{]/.test(written) && parseYaml(written)) throw new Error(`its "${key}" must be text; put quotes around it`);
    if (/^"[^"]*$/.test(written)) throw new Error(`its "${key}" opens a quote that is never closed; close it`);
    const keys = yaml ? Object.keys(yaml) : fields.map((field) => field.key);
    const misspelt = keys.includes(key) ? undefined : closest(key, keys);
    const value = readText(source).trim() || (misspelt ? undefined : fallback);
    if (value) return value;
    const fix = misspelt ? `did you mean it where it says ${JSON.stringify(misspelt)}?` : `add a line "${key}: …"`;
    throw new Error(`its front matter has no "${key}"; ${fix}`);
  }

  const tags = splitItems(sourceOf("tags")).map(withoutComment).map(readText).filter(Boolean);
  const examples = splitItems(sourceOf("examples")).map(readText).filter(Boolean);
  return {
    name: required("name", withoutComment(sourceOf("name")), folderName),
    description: required("description", sourceOf("description") + continuation("description")),
    ...(tags.length > 0 && { tags }),
    ...(examples.length > 0 && { examples }),
  };
}

/**
 * The skill in the text of a `SKILL.md`. Without a `name` it takes its folder's, as in other agents. Throws an error that
 * says what is wrong with the file.
 */
export function parseSkillFile(text: string, folderName: string): ContentSkill {
  // UTF-16 without a byte-order mark passes for UTF-8.
  if (/^\0?-\0-/.test(text)) throw new Error("it is not UTF-8; save it as UTF-8");
  const lines = text.split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trim() !== "");
  if (lines[start]?.trim() !== "---") {
    throw new Error('it has no front matter; start it with "name: …" and "description: …" between two lines of "---"');
  }
  const end = lines.findIndex((line, index) => index > start && line.trimEnd() === "---");
  if (end < 0) throw new Error('its front matter is never closed; end it with a line of "---"');
  const content = lines.slice(end + 1).join("\n").trim();
  return { ...readFrontMatter(lines.slice(0, end).fill("", 0, start + 1), folderName), content };
}
