// `lock`: writes `mcp.lock.json`, and the types of its tools.
import { existsSync } from "node:fs";
import { readTextFile } from "../platform/file.ts";
import { findLock } from "../toolkit/lock/load_lock.ts";
import { withLocation } from "../toolkit/make_sources.ts";
import { CommandError, isUrl, UsageError } from "./arguments.ts";
import { checkKey, chooseConfig, namesFile } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { renewLock } from "./lock/renew.ts";
import { TYPES_MARK, writeTypes } from "./lock/types.ts";
import { replaceFile } from "./replace_file.ts";

/** `--types` may have been given a file of the user's own by mistake. */
async function checkReplaceable(cli: Cli, path: string): Promise<void> {
  if (!/\.[cm]?ts$/.test(path)) throw new UsageError("--types takes the name of a TypeScript file, such as tools.ts");
  const text = existsSync(cli.path(path)) ? await readTextFile(cli.path(path)) : "";
  if (!text.trim() || text.includes(TYPES_MARK)) return;
  throw new CommandError(`${JSON.stringify(path)} was not written by this command; delete it, or name another file`);
}

export async function run(cli: Cli): Promise<number> {
  const [first] = cli.positionals;
  const given = first !== undefined && (isUrl(first) || namesFile(cli, first)) ? first : undefined;
  const keys = cli.positionals.slice(given === undefined ? 0 : 1);
  const whole = await chooseConfig(cli, given);
  const { file, lockPath } = whole;
  if (!file || !lockPath) throw new UsageError('A lock goes beside a config file; "add" puts an agent in one');
  for (const key of keys) checkKey(key, whole);
  const types = cli.get("types");
  if (types !== undefined) await checkReplaceable(cli, types);

  const isWhole = keys.length === 0;
  const config = { ...whole, lockPath, entries: whole.entries.filter(({ id }) => isWhole || keys.includes(id)) };
  const mistakes = [config, ...config.entries].flatMap(({ problems }) => problems);
  for (const mistake of mistakes) cli.stderr.warning(withLocation(mistake, config));
  const old = await findLock(lockPath);
  const { lock, isEnough } = await renewLock(cli, config, { old, isWhole, signal: interruption(cli) });
  if (types !== undefined) replaceFile(cli.path(types), await writeTypes(lock));
  return isEnough ? 0 : 1;
}
