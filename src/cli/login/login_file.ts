// The file that holds the user's logins: `{ "version": 1, "logins": { "<agent's URL>": Login } }`.
import fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import type { Agent } from "../../config/agent.ts";
import { type Env, expand } from "../../config/env.ts";
import type { Token } from "../../http/token.ts";
import { httpUrl } from "../../http/url.ts";
import { CallcardError, ConfigError } from "../../lib/errors.ts";
import { isObject, textOf, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { sleep } from "../../lib/deadline.ts";
import { whyUnreadable } from "../../platform/file.ts";
import type { Cli } from "../context.ts";
import { hasSystemCode } from "../io.ts";

const VERSION = 1;
/** A lock that its holder has not touched for this long was left by a dead process. */
const STALE_LOCK_MS = 6000;

/** The client that a login was made with. It has a secret only if the provider gave one at registration. */
export interface LoginClient {
  clientId: string;
  clientSecret?: string;
  clientAuth?: string;
}

/** Times are in milliseconds since 1970. */
export interface Login extends Token, LoginClient {
  /** The only origins that get the access token. */
  origins: string[];
  /** The provider that the user signed in to. The refresh token goes only to its endpoints, whatever a card says later. */
  issuer: string;
  tokenUrl: string;
  revocationUrl?: string;
  resource?: string;
}

type Logins = Record<string, Login>;

function loginFilePath(cli: Cli): string {
  const { env } = cli.io;
  const folder = env("XDG_CONFIG_HOME") || (process.platform === "win32" && env("APPDATA")) ||
    join(homedir(), ".config");
  return join(folder, "callcard", "logins.json");
}

/** An agent's key in the file: its URL, the same whether or not the config spells out the card's usual path. */
export function loginKey({ card }: Agent, env: Env): string {
  const url = httpUrl(expand(card, env, '"card"'));
  if (!url) throw new ConfigError("INVALID_URL", '"card" must be an http:// or https:// URL with no password in it');
  return url.origin + url.pathname.replace(/(\/\.well-known\/agent(-card)?\.json|\/)$/, "");
}

function isLogin(value: unknown): value is Login {
  if (!isObject(value) || !Array.isArray(value.origins)) return false;
  const { accessToken, issuer, tokenUrl, clientId, origins, refreshToken = "none", renewAt = 0, expiresAt = 0 } = value;
  const hasTexts = [accessToken, issuer, tokenUrl, clientId, refreshToken, ...origins].every(textOf);
  return hasTexts && typeof renewAt === "number" && typeof expiresAt === "number";
}

/** What is wrong with the file's JSON, if anything. It quotes only an agent's URL, since the rest is secret. */
function damageOf(json: unknown): string | undefined {
  if (json === undefined) return "it is not JSON";
  if (!isObject(json) || json.version !== VERSION || !isObject(json.logins)) {
    return `it needs "version": ${VERSION} and "logins"`;
  }
  const broken = Object.entries(json.logins).find(([, login]) => !isLogin(login));
  return broken && `the login for ${quote(broken[0])} has a missing or wrong field`;
}

/** Throws if the file is there and cannot be understood. */
export function readLogins(cli: Cli): Logins {
  const path = loginFilePath(cli);
  const unusable = (why: string): CallcardError =>
    new CallcardError("LOGIN_FILE_UNUSABLE", `Cannot use the logins in ${JSON.stringify(path)}: ${why}`);
  let text: string;
  try {
    text = new TextDecoder().decode(fs.readFileSync(path));
  } catch (error) {
    if (hasSystemCode(error, "ENOENT")) return {};
    throw unusable(whyUnreadable(error, path));
  }
  const json = tryParse(text);
  if (isObject(json) && Number(json.version) > VERSION) {
    throw unusable("a newer Callcard wrote the file; upgrade this one");
  }
  const damage = damageOf(json);
  if (damage) throw unusable(`the file is damaged (${damage}); repair it, or delete it and log in again`);
  const { logins } = json as { logins: Logins };
  for (const login of Object.values(logins)) concealTokens(cli, login);
  return logins;
}

function concealTokens(cli: Cli, login?: Token): void {
  for (const token of [login?.accessToken, login?.refreshToken]) cli.conceal(token);
}

/** A reader sees the old file or the new one, and never a part of either. */
function writeLogins(path: string, logins: Logins): void {
  const draft = `${path}.new`;
  fs.rmSync(draft, { force: true });
  const text = `${JSON.stringify({ version: VERSION, logins }, null, 2)}\n`;
  fs.writeFileSync(draft, text, { flag: "wx", mode: 0o600, flush: true });
  fs.renameSync(draft, path);
}

/**
 * Replaces one login with what `change` makes of it, or removes it, while no other process can. Resolves to the new one.
 * A damaged file is left as it is.
 */
export async function updateLogin(
  cli: Cli,
  key: string,
  change: (login?: Login) => Login | undefined | Promise<Login | undefined>,
): Promise<Login | undefined> {
  const path = loginFilePath(cli);
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return await withLock(path, async () => {
      const before = readLogins(cli)[key];
      const after = await change(before);
      if (after === before) return after;
      concealTokens(cli, after);
      // Read again, since a process that was suspended during `change` has lost the lock.
      const { [key]: _, ...others } = readLogins(cli);
      writeLogins(path, after ? { ...others, [key]: after } : others);
      return after;
    });
  } catch (error) {
    if (error instanceof CallcardError) throw error;
    const message = `Cannot write ${JSON.stringify(path)}: ${(error as Error).message}`;
    throw new CallcardError("LOGIN_FILE_UNUSABLE", message);
  }
}

/** Runs `work` while no other process holds the file's lock. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const { default: { lock } } = await import("proper-lockfile");
  const isHeld = (error: unknown): undefined => {
    if (!hasSystemCode(error, "ELOCKED")) throw error;
  };
  // The library's lock is a folder. That of 0.1.0 is a file, which one of its processes may have left.
  const rmdir = (lock: string, done: () => void): void => fs.rm(lock, { recursive: true, force: true }, done);
  const options = { realpath: false, stale: STALE_LOCK_MS, fs: { ...fs, rmdir }, onCompromised() {} };
  let release: (() => Promise<void>) | undefined;
  // At random times, so that two waiters do not both remove a stale lock.
  while (!(release = await lock(path, options).catch(isHeld))) await sleep(25 + Math.random() * 100);
  // Releasing fails only if the lock was taken for stale while this process was suspended.
  return await work().finally(() => release().catch(() => {}));
}
