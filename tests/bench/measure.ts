// What every benchmark shares: agents in their own processes, interleaved rounds, and ratios with their spread.
import process from "node:process";
import { fileURLToPath } from "node:url";
import { PEERS } from "../runtimes/bundle.ts";
import { startServer } from "../runtimes/programs.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const HEADERS = { "content-type": "application/json", "a2a-version": "1.0" };

export function rpcBody(method, text, messageId = crypto.randomUUID()) {
  const message = { messageId, role: "ROLE_USER", parts: [{ text }] };
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { message } });
}

export async function startAgent(...args) {
  const flags = ["-A", "--v8-flags=--expose-gc", "--config", PEERS];
  const server = await startServer(Deno.execPath(), ["run", ...flags, here("agents.ts"), ...args]);
  return {
    ...server,
    async say(text) {
      const response = await fetch(server.url, {
        method: "POST",
        headers: HEADERS,
        body: rpcBody("SendMessage", text),
      });
      return (await response.json()).result.task.artifacts[0].parts[0].text;
    },
  };
}

export function check(what, actual, expected) {
  if (actual !== expected) throw new Error(`${what} gave ${JSON.stringify(actual)?.slice(0, 200)}`);
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function cpuMs(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Warms each contender up for a second, then runs them in turn `count` times. Gives each one's figures, by round. */
export async function rounds(count, contenders) {
  const figures = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (const run of Object.values(contenders)) {
    for (const warmAt = performance.now() + 1000; performance.now() < warmAt;) await run();
  }
  for (let round = 0; round < count; round++) {
    for (const [name, run] of Object.entries(contenders)) figures[name].push(await run());
  }
  return figures;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const shown = (value) => Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 6 });

/** A row for the ratio of two contenders' figures, taken round by round. */
export function ratioRow(work, [over, under], unit, { atLeast = -Infinity, atMost = Infinity } = {}) {
  const ratios = over.map((figure, round) => figure / under[round]);
  const ratio = median(ratios);
  const target = atLeast > 0 ? `≥ ${atLeast}` : atMost < Infinity ? `≤ ${atMost}` : "";
  return {
    work,
    figures: `${shown(median(over))} / ${shown(median(under))} ${unit}`,
    result: `${shown(ratio)} (${shown(Math.min(...ratios))}–${shown(Math.max(...ratios))})`,
    target,
    met: ratio >= atLeast && ratio <= atMost,
  };
}

/**
 * A row for the cost of a work at ten times its usual size. `msFor(size)` does it once. One large run is set against the
 * mean of ten usual ones, so that both make as much garbage.
 */
export async function growth(name, usual, msFor, unit = "ms of CPU") {
  async function meanOfTen() {
    let ms = 0;
    for (let n = 0; n < 10; n++) ms += await msFor(usual);
    return ms / 10;
  }
  const ms = await rounds(5, { large: () => msFor(usual * 10), usual: meanOfTen });
  return ratioRow(`${name}: ${shown(usual * 10)} / ${shown(usual)}`, [ms.large, ms.usual], unit, { atMost: 12 });
}

/** Sends the echo with `wrk` for some seconds, checks every answer, and gives the number of them and the rate. */
export async function load(url, { seconds = 3, connections = 32, token } = {}) {
  const body = rpcBody("SendMessage", "hello", `${crypto.randomUUID().slice(0, 27)}#`).split("#");
  const scriptArgs = token ? [...body, `Bearer ${token}`] : body;
  const args = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "10s", "-s", here("echo.lua"), url];
  const { stdout } = await new Deno.Command("wrk", { args: [...args, "--", ...scriptArgs] }).output()
    .catch(() => Promise.reject(new Error("The benchmark needs wrk on the PATH, such as from `apt-get install wrk`")));
  const { requests, micros, wrong } = JSON.parse(new TextDecoder().decode(stdout).trim().split("\n").at(-1));
  check(`The count of wrong or lost answers from ${url}`, wrong, 0);
  return { requests, rate: requests / micros * 1e6 };
}

/** Prose with quotes, line breaks and other scripts, which cost more to encode than one repeated letter. */
export const proseOf = (chars) =>
  'She said "größer",\n東京 1,299.00 '.repeat(Math.ceil(chars / 30)).slice(0, chars).trim();

/**
 * A row for each size, with Callcard's time against another's. `contendersFor(size)` gives `ours` and `theirs`, which
 * check their own results. A round repeats each for at least 100 ms.
 */
export async function beside(work, sizes, contendersFor) {
  const perRun = (run) => async () => {
    let [count, ms] = [0, 0];
    for (; ms < 100; count++) ms += await timed(run);
    return ms / count;
  };
  const rows = [];
  for (const size of sizes) {
    const { ours, theirs } = await contendersFor(size);
    const ms = await rounds(7, { ours: perRun(ours), theirs: perRun(theirs) });
    rows.push(ratioRow(work.replace("#", size.toLocaleString("en-US")), [ms.ours, ms.theirs], "ms"));
  }
  return rows;
}
