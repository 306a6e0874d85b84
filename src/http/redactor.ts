import { isObject } from "../lib/json.ts";

/** A word in the name of a header, variable or parameter whose value may be a credential. */
export const CREDENTIAL_NAME =
  /auth(?!ors?(?![a-z]))|cookie|credential|key(?!board|cloak|space|word)|pass|pwd|secret|token(?!izer)|assertion|jwt|signature|(^|_)(dsn|pat|webhook)(_|$)/i;
/** Names with such a word that are about a credential, or about something else: `KEY_FILE`, `AUTH_URL`, `PROJECT_KEY`. */
const LOOK_ALIKE =
  /[_-](dir|domain|file|host|method|mode|name|path|realm|type|user(name)?)$|(auth|token)[_-]?ur[il]$|(^|[_-])(partition|project|sort|space)[_-]?key$/i;

export function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name) && !LOOK_ALIKE.test(name) && name !== "PWD" && name !== "OLDPWD";
}

interface HiddenSecret {
  encodings: string[];
  replacement: string;
}

/** A value as a form encodes it, which is also how OAuth's Basic credentials are written. */
export function formEncode(value: string): string {
  return new URLSearchParams({ "": value }).toString().slice(1);
}

/** The ways in which a server may repeat a secret: as it is, in JSON, in a form or in a URL. */
function encodingsOf(secret: string): string[] {
  // Most tokens are the same in all four.
  if (/^[\w.-]+$/.test(secret)) return [secret];
  const inJson = JSON.stringify(secret).slice(1, -1);
  // `encodeURIComponent` throws on half of a surrogate pair.
  const inUrl = encodeURIComponent(secret.replace(/\p{Cs}/gu, ""));
  return [...new Set([secret, inJson, formEncode(secret), inUrl])].filter(Boolean);
}

/** Replaces known secrets in text. */
export class Redactor {
  /** In order of last use, oldest first. */
  readonly #secrets = new Map<string, HiddenSecret>();
  readonly #parent?: Redactor;
  readonly #maxSecrets: number;
  /** How many secrets it has had to forget. */
  forgotten = 0;

  /**
   * It also hides whatever `parent` does. Past `maxSecrets`, its own secret that has been unused the longest is
   * forgotten, so that rotated tokens do not pile up.
   */
  constructor(parent?: Redactor, maxSecrets = 1000) {
    this.#parent = parent;
    this.#maxSecrets = maxSecrets;
  }

  #find(secret: string): HiddenSecret | undefined {
    return this.#secrets.get(secret) ?? (this.#parent && this.#parent.#find(secret));
  }

  #all(): HiddenSecret[] {
    const inherited = this.#parent ? this.#parent.#all() : [];
    return this.#secrets.size ? [...this.#secrets.values(), ...inherited] : inherited;
  }

  /**
   * Adds a secret, unless it is shorter than `minLength`. Adding it again is cheap: it is encoded only once, and keeps
   * its first replacement.
   */
  hide(secret: string, minLength = 1, replacement = "[redacted]"): void {
    if (secret.length < minLength) return;
    const secrets = this.#secrets;
    const entry = this.#find(secret) ?? { encodings: encodingsOf(secret), replacement };
    secrets.delete(secret);
    secrets.set(secret, entry);
    if (secrets.size > this.#maxSecrets) {
      const [oldest] = secrets.keys();
      secrets.delete(oldest);
      this.forgotten++;
    }
  }

  redact(text: string): string {
    const found = new Map<string, string>();
    for (const { encodings, replacement } of this.#all()) {
      for (const encoded of encodings) {
        if (text.includes(encoded)) found.set(encoded, replacement);
      }
    }
    if (!found.size) return text;
    // One pass, longest first, since a secret may contain another or be part of a replacement.
    const longestFirst = [...found.keys()].sort((a, b) => b.length - a.length);
    const pattern = longestFirst.map((encoded) => encoded.replace(/\W/g, "\\$&")).join("|");
    return text.replace(new RegExp(pattern, "g"), (encoded) => found.get(encoded)!);
  }

  /** A JSON value with every string and key in it redacted. */
  redactJson<Value>(value: Value): Value {
    if (!this.#all().length) return value;
    const json = JSON.stringify(value);
    if (!json || this.redact(json) === json) return value;
    return JSON.parse(json, (_key, item) => {
      if (typeof item === "string") return this.redact(item);
      if (!isObject(item)) return item;
      return Object.fromEntries(Object.entries(item).map(([key, member]) => [this.redact(key), member]));
    });
  }

  /** How much of a text that is still arriving can be shown. The rest may be the start of a secret. */
  safeLength(text: string): number {
    let safe = text.length;
    for (const { encodings } of this.#all()) {
      for (const encoded of encodings) {
        let at = text.indexOf(encoded[0], text.length - encoded.length + 1);
        while (at >= 0 && at < safe) {
          if (encoded.startsWith(text.slice(at))) safe = at;
          at = text.indexOf(encoded[0], at + 1);
        }
      }
    }
    return safe;
  }
}
