// `serve --watch`.
import { type FSWatcher, readdirSync, watch } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../lib/errors.ts";
import { untilAborted } from "../interrupt.ts";
import { oneLine } from "../printable.ts";
import { stderr } from "../terminal.ts";
import { type ServingChild, startChild } from "./child.ts";
import { PROJECT_FILES, projectFolder } from "./project.ts";

/** What is served. */
export interface WatchedPaths {
  module?: string;
  skillFolders: string[];
  /** The config and the files of variables. */
  files: string[];
}

/** A folder, and which of its files matter. */
type WatchedFolder = [path: string, matters: (name: string) => boolean];

const MAX_FOLDERS = 2000;
/** An editor saves a file in several steps. */
const SETTLE_MS = 100;

function isCode(name: string): boolean {
  return /^[^.].*\.[cm]?[jt]sx?$/.test(name) || PROJECT_FILES.includes(name);
}

/** A folder and those below it. The runtime's recursive watch would also crawl `node_modules` and `.git`. */
function treeOf(root: string): string[] {
  const folders = [root];
  for (const folder of folders) {
    if (folders.length > MAX_FOLDERS) break;
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name)) folders.push(join(folder, entry.name));
      }
    } catch {
      // It was removed just now, or is not ours to read.
    }
  }
  return folders.slice(0, MAX_FOLDERS);
}

/** Data files do not count, since a skill that wrote one would restart itself. */
function foldersOf({ module, skillFolders, files }: WatchedPaths): WatchedFolder[] {
  const named = module ? [module, ...files] : files;
  return [
    ...named.map((path): WatchedFolder => [dirname(resolve(path)), (name) => name === basename(path)]),
    ...(module ? treeOf(projectFolder(module)) : []).map((path): WatchedFolder => [path, isCode]),
    ...skillFolders.flatMap(treeOf).map((path): WatchedFolder => [path, (name) => /^[^.].*\.md$/i.test(name)]),
  ];
}

/** Resolves to the name of the first file that changes. A folder that is made meanwhile is watched too. */
function nextChange(paths: WatchedPaths): Promise<string> {
  return new Promise((resolve) => {
    const watchers = new Map<string, FSWatcher>();
    let rescan: ReturnType<typeof setTimeout> | undefined;
    const changed = (name: string): void => {
      clearTimeout(rescan);
      for (const watcher of watchers.values()) watcher.close();
      resolve(name);
    };
    const scan = (isFirst: boolean): void => {
      const folders = foldersOf(paths);
      for (const [folder] of folders) {
        if (watchers.has(folder)) continue;
        const tests = folders.filter(([path]) => path === folder);
        const matters = (name: string): boolean => tests.some(([, test]) => test(name));
        try {
          const watcher = watch(folder, (event, name) => {
            if (name && matters(basename(name))) return changed(basename(name));
            if (event !== "rename") return;
            clearTimeout(rescan);
            rescan = setTimeout(() => scan(false), SETTLE_MS);
          });
          watchers.set(folder, watcher.on("error", () => {}));
          const added = isFirst ? undefined : readdirSync(folder).find(matters);
          if (added) return changed(added);
        } catch (error) {
          if (isFirst) stderr.warning(`Cannot watch ${JSON.stringify(folder)}: ${messageOf(error)}`);
        }
      }
    };
    scan(true);
  });
}

/** Serves until `stop` aborts, and starts again after each change. A start that fails waits for the next change. */
export async function serveWatching(paths: WatchedPaths, stop: AbortSignal): Promise<number> {
  const stopped = untilAborted(stop);
  while (!stop.aborted) {
    const change = Promise.race([nextChange(paths), stopped]);
    const child = await startChild(paths.module).catch((error): ServingChild => {
      stderr.error(messageOf(error));
      return { ended: Promise.resolve(1), stop() {} };
    });
    const code = await Promise.race([child.ended, change.then(() => undefined)]);
    // No change to a file mends a mistake in the command line.
    if (code === 2) return code;
    if (code !== undefined && code !== 0) stderr.line("Waiting for a file to change", "dim");
    const name = await change;
    if (name) stderr.line(oneLine(`${name} changed, so serve starts again`), "cyan");
    child.stop();
    await Promise.all([child.ended, sleep(SETTLE_MS)]);
  }
  return 0;
}
