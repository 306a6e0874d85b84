import { Buffer } from "node:buffer";
import { mkdir, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import type { Part } from "../../protocol/message.ts";
import { hasSystemCode } from "../system_error.ts";
import { extensionOf } from "./media_types.ts";

/** With up to four bytes a character and a number after it, a name stays under the usual limit of 255 bytes. */
const MAX_STEM = 50;
const MAX_EXTENSION = 10;

/** The content of a file that came inside the answer. A file at a web address is never fetched. */
export function base64Of({ raw, url }: Part): string | undefined {
  return raw ?? /^data:[^,]*;base64,(.*)$/is.exec(url ?? "")?.[1];
}

/** A plain name on any system: no folder, not hidden, not like an option, and not one of Windows's devices. */
function safeName({ filename = "", mediaType }: Part): [stem: string, extension: string] {
  const last = filename.slice(-1000).split(/[\\/]/).findLast(Boolean) ?? "";
  const name = last.replace(/[^\p{L}\p{M}\p{N} ._+,()-]/gu, "_").replace(/^[ .-]+|[ .]+$/g, "");
  if (!name) return ["file", extensionOf(mediaType)];
  const extension = extname(name).length > MAX_EXTENSION ? "" : extname(name);
  const stem = [...name.slice(0, name.length - extension.length)].slice(0, MAX_STEM).join("");
  const isDevice = /^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)/i.test(stem);
  return [isDevice ? `_${stem}` : stem, extension];
}

/** The folder of `--out`. */
export class OutFolder {
  /** Why a file could not be saved, for each that could not. */
  readonly failures: string[] = [];
  readonly #folder: string;
  /** Where each file went, by its JSON, since a task repeats its earlier files in each turn. */
  readonly #saved = new Map<string, string>();
  readonly #tries = new Map<string, number>();

  private constructor(folder: string) {
    this.#folder = folder;
  }

  /** Makes the folder, so that a mistake in its path shows before the agent has done any work. */
  static async open(folder: string): Promise<OutFolder> {
    await mkdir(folder, { recursive: true }).catch((error) => {
      const why = hasSystemCode(error, "EEXIST") ? "it is a file, not a folder" : messageOf(error);
      throw new CallcardError("FILE_UNWRITABLE", `Cannot save files in ${JSON.stringify(folder)}: ${why}`);
    });
    return new OutFolder(folder);
  }

  get paths(): string[] {
    return [...this.#saved.values()];
  }

  pathOf(part: Part): string | undefined {
    return this.#saved.get(JSON.stringify(part));
  }

  async save(parts: Part[]): Promise<void> {
    for (const part of parts) {
      const base64 = base64Of(part);
      if (base64 === undefined || this.pathOf(part)) continue;
      const [stem, extension] = safeName(part);
      try {
        const path = await this.#create(stem, extension, Buffer.from(base64, "base64"));
        this.#saved.set(JSON.stringify(part), path);
      } catch (error) {
        this.failures.push(`Cannot save ${JSON.stringify(stem + extension)}: ${messageOf(error)}`);
      }
    }
  }

  async #create(stem: string, extension: string, bytes: Uint8Array): Promise<string> {
    while (true) {
      const tries = (this.#tries.get(stem + extension) ?? 0) + 1;
      this.#tries.set(stem + extension, tries);
      const path = join(this.#folder, `${stem}${tries > 1 ? `-${tries}` : ""}${extension}`);
      try {
        // This fails on anything that is there, so it neither replaces a file nor follows a link.
        await writeFile(path, bytes, { flag: "wx" });
        return path;
      } catch (error) {
        if (!hasSystemCode(error, "EEXIST")) throw error;
      }
    }
  }
}
