import fs from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../lib/errors.ts";
import { CommandError } from "./arguments.ts";

const BYTE_ORDER_MARK = "\uFEFF";

function replaceExisting(real: string, text: string): void {
  fs.accessSync(real, fs.constants.W_OK);
  const mark = fs.readFileSync(real, "utf8").startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const draft = `${real}.${crypto.randomUUID()}`;
  try {
    fs.writeFileSync(draft, mark + text, { mode: 0o600, flag: "wx" });
    fs.chmodSync(draft, fs.statSync(real).mode);
    fs.renameSync(draft, real);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Replaces a file in one step, so that a full disk cannot leave half of it. Its mode, and any link to it, are kept. */
export function replaceFile(path: string, text: string, name = path): void {
  try {
    if (fs.existsSync(path)) return replaceExisting(fs.realpathSync(path), text);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
  } catch (error) {
    throw new CommandError(`Cannot write ${JSON.stringify(name)}: ${messageOf(error)}`);
  }
}
