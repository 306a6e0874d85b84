import type { SqliteDriver } from "./driver.ts";

/** Each further piece is three times all before it, so reading a text's start costs in proportion to that start. */
const FIRST_PIECE_LENGTH = 16_384;

/**
 * Stores texts of any size, split into pieces. `holder` is the row that owns a text, and `slot` tells that row's texts
 * apart. Use it inside a transaction.
 */
export class TextTable {
  readonly #driver: SqliteDriver;
  readonly #sql: Record<"put" | "trim" | "trimAll" | "select" | "firstSlot" | "piece", string>;

  constructor(driver: SqliteDriver, table: string) {
    this.#driver = driver;
    this.#sql = {
      put: `INSERT INTO ${table} (holder, slot, piece, text) VALUES (?, ?, ?, ?)
        ON CONFLICT (holder, slot, piece) DO UPDATE SET text = excluded.text`,
      trim: `DELETE FROM ${table} WHERE holder = ? AND slot = ? AND piece >= ?`,
      trimAll: `DELETE FROM ${table} WHERE holder = ? AND (slot >= ? OR piece > 0)`,
      select: `SELECT slot, text FROM ${table} WHERE holder = ? AND slot > ? AND slot <= ? ORDER BY slot, piece`,
      firstSlot: `SELECT min(slot) AS slot FROM ${table} WHERE holder = ? AND slot > ?`,
      piece: `SELECT text FROM ${table} WHERE holder = ? AND slot = ? AND piece = ?`,
    };
  }

  /** Fills an empty slot, and gives the number of pieces. The text must be well formed, as JSON is. */
  add(holder: number, slot: number, text: string): number {
    let piece = 0;
    for (let start = 0; start < text.length; piece++) {
      // A code unit takes at most three bytes.
      let end = start + Math.min(Math.max(FIRST_PIECE_LENGTH, start * 3), Math.floor(this.#driver.maxValueBytes / 3));
      const splitsPair = text.codePointAt(end - 1)! > 0xffff;
      if (splitsPair) end--;
      this.#driver.query(this.#sql.put, holder, slot, piece, text.slice(start, end));
      start = end;
    }
    return piece;
  }

  /** Overwrites rows in place, which leaves the index alone. */
  replace(holder: number, slot: number, text: string): void {
    const pieces = this.add(holder, slot, text);
    this.#driver.query(this.#sql.trim, holder, slot, pieces);
  }

  /** Makes these the holder's only texts, from slot 0 on. */
  replaceAll(holder: number, texts: string[]): void {
    this.#driver.query(this.#sql.trimAll, holder, texts.length);
    texts.forEach((text, slot) => this.add(holder, slot, text));
  }

  /** The first text in a slot past `after`, up to the first `mark` in it. */
  readStart(holder: number, after: number, mark: string): string {
    const [{ slot }] = this.#driver.query<{ slot: number }>(this.#sql.firstSlot, holder, after);
    let start = "";
    for (let piece = 0;; piece++) {
      const text = this.piece(holder, slot, piece);
      if (text === undefined) return start;
      if (text.includes(mark)) return start + text.slice(0, text.indexOf(mark));
      start += text;
    }
  }

  piece(holder: number, slot: number, piece: number): string | undefined {
    return this.#driver.query<{ text: string }>(this.#sql.piece, holder, slot, piece)[0]?.text;
  }

  /** The texts in the slots past `after`, up to `last`, in order. */
  read(holder: number, after = -1, last = Number.MAX_SAFE_INTEGER): Map<number, string> {
    const texts = new Map<number, string>();
    const rows = this.#driver.query<{ slot: number; text: string }>(this.#sql.select, holder, after, last);
    for (const { slot, text } of rows) texts.set(slot, (texts.get(slot) ?? "") + text);
    return texts;
  }
}
