// Declares tests that need a program which may not be installed.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function onPath(names) {
  const folders = Deno.env.get("PATH")?.split(delimiter) ?? [];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** A `Deno.test` whose body also gets the program's path. Without the program it is skipped, except in CI. */
function testWith(...names) {
  const path = onPath(names);
  const why = `"${names[0]}" is not on PATH`;
  const ignore = !path && !Deno.env.get("CI");
  return (name, test) =>
    Deno.test(ignore ? `${name} (skipped: ${why})` : name, { ignore }, (t) => {
      if (!path) throw new Error(`CI must run this test, but ${why}`);
      return test(t, path);
    });
}

export const nodeTest = testWith("node");
export const chromiumTest = testWith("chromium", "chromium-browser", "google-chrome");

/** Starts a server, and waits until it prints its URL. `stop` sends SIGTERM and gives how it ended. */
export async function startServer(program, args, options = {}) {
  const child = new Deno.Command(program, { args, stdout: "piped", ...options }).spawn();
  let stopped;
  const stop = () => stopped ??= (child.kill(), child.status);
  let printed = "";
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream()).values({ preventCancel: true })) {
    const url = /(http:\S+)\s/.exec(printed += text)?.[1];
    if (url) return { url, stop, [Symbol.asyncDispose]: stop };
  }
  throw new Error(`"${program}" ended with ${(await child.status).code} before it listened: ${printed}`);
}
