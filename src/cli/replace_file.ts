import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../lib/errors.ts";
import { CommandError } from "./arguments.ts";

const BYTE_ORDER_MARK = "\uFEFF";

function replaceExisting(real: string, text: string): void {
  accessSync(real, constants.W_OK);
  const mark = readFileSync(real, "utf8").startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const draft = `${real}.${crypto.randomUUID()}`;
  try {
    writeFileSync(draft, mark + text, { mode: 0o600, flag: "wx" });
    chmodSync(draft, statSync(real).mode);
    renameSync(draft, real);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Replaces a file in one step, so that a full disk cannot leave half of it. Its mode, and any link to it, are kept. */
export function replaceFile(path: string, text: string, name = path): void {
  try {
    if (existsSync(path)) return replaceExisting(realpathSync(path), text);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new CommandError(`Cannot write ${JSON.stringify(name)}: ${messageOf(error)}`);
  }
}
