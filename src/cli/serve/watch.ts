// `serve --watch`.
import { basename, dirname, relative, resolve, sep } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { sleep } from "../../lib/wait.ts";
import { isUrl } from "../arguments.ts";
import { DEFAULT_CONFIG } from "../config.ts";
import { type Cli, untilAborted } from "../context.ts";
import { oneLine } from "../terminal.ts";
import { type ServingChild, startChild } from "./child.ts";
import { PROJECT_FILES, projectFolder } from "./project.ts";

const MAX_FOLDERS = 2000;
/** An editor saves a file in several steps. */
const SETTLE_MS = 100;

function isCode(name: string): boolean {
  return /^[^.].*\.[cm]?[jt]sx?$/.test(name) || PROJECT_FILES.includes(name);
}

/** Tells what is not watched. Data files are not, since a skill that wrote one would restart itself. */
function ignoring(named: string[], trees: [root: string, matters: (name: string) => boolean][]): Ignores {
  const folders = new Set(named.map((path) => dirname(path)));
  return (given, stats) => {
    const path = resolve(given);
    if (!stats || named.includes(path) || folders.has(path)) return false;
    // A step that starts with a dot is hidden, or leads out of the tree.
    const within = trees.filter(([root]) =>
      !relative(root, path).split(sep).some((step) => /^(\.|node_modules$)/.test(step))
    );
    if (!stats.isDirectory()) return !within.some(([, matters]) => matters(basename(path)));
    if (within.length > 0 && folders.size < MAX_FOLDERS) folders.add(path);
    return !folders.has(path);
  };
}

type Ignores = (path: string, stats?: { isDirectory(): boolean }) => boolean;

/** Serves until `stop` aborts, and starts again after each change. A start that fails waits for the next change. */
export async function serveWatching(cli: Cli, module: string | undefined, stop: AbortSignal): Promise<number> {
  const { watch } = await import("chokidar");
  const named = [module ?? [], cli.get("config") ?? DEFAULT_CONFIG, cli.all("env-file")].flat()
    .filter((path) => !isUrl(path)).map((path) => resolve(path));
  const trees: Parameters<typeof ignoring>[1] = cli.all("skills").map((root) => [root, (name) => /\.md$/i.test(name)]);
  if (module) trees.push([projectFolder(module), isCode]);
  const paths = [...named.map((path) => dirname(path)), ...trees.map(([root]) => resolve(root))];
  const watcher = watch([...new Set(paths)], { ignoreInitial: true, ignored: ignoring(named, trees) });
  cli.cleanUps.push(() => watcher.close());
  let changed = (_name: string): void => {};
  watcher.on("all", (event, path) => event.endsWith("Dir") || changed(basename(path)));
  watcher.on("error", (error) => cli.stderr.warning(`Cannot watch a file: ${messageOf(error)}`));
  const stopped = untilAborted(stop);
  await Promise.race([new Promise<void>((ready) => watcher.once("ready", ready)), stopped]);

  while (!stop.aborted) {
    const change = Promise.race([new Promise<string>((resolve) => changed = resolve), stopped]);
    const child = await startChild(cli, module).catch((error): ServingChild => {
      cli.stderr.error(messageOf(error));
      return { ended: Promise.resolve(1), stop() {} };
    });
    const code = await Promise.race([child.ended, change.then(() => undefined)]);
    // No change to a file mends a mistake in the command line.
    if (code === 2) return code;
    if (code) cli.stderr.hint("Waiting for a file to change");
    const name = await change;
    if (name) cli.stderr.line(oneLine(`${name} changed, so serve starts again`), "cyan");
    child.stop();
    await Promise.all([child.ended, sleep(SETTLE_MS)]);
  }
  return 0;
}
