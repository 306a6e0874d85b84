// `deno task bench [NAME…]`: runs the benchmarks, or the named ones, and prints a Markdown table.
import { cpus } from "node:os";
import { bundleBytes } from "../package/bundle.ts";
import { bridge } from "./bridge.ts";
import { call, chunks, parsing, startUp } from "./calling.ts";
import { features } from "./features.ts";
import { shapes } from "./following.ts";
import { browser, installed, mcp, workers } from "./interfaces.ts";
import { limits } from "./limits.ts";
import { chat } from "./chat.ts";
import { lock } from "./lock.ts";
import { shown } from "./measure.ts";
import { schemas } from "./schemas.ts";
import { echo, million, node, postgres, streams, tracing } from "./serving.ts";
import { skills } from "./skills.ts";
import { benchStores } from "./stores.ts";

async function stores() {
  return (await benchStores()).map(({ store, work, smallMs, largeMs, ratio, spread }) => ({
    work: `${store}, ${work}, 100,000 tasks / 10,000`,
    figures: `${shown(largeMs)} / ${shown(smallMs)} ms`,
    result: `${shown(ratio)} (${spread.map(shown).join("–")})`,
    target: /total/.test(work) ? "" : "≤ 2",
    met: ratio <= 2,
  }));
}

async function bundle() {
  const [client, toolkit] = [await bundleBytes("client_entry.ts"), await bundleBytes("toolkit_entry.ts")];
  const row = (work, bytes) => ({ work, figures: `${bytes.toLocaleString("en-US")} bytes`, result: "" });
  return [
    { ...row("Bundle of `parseAgentsConfig` and `agentTools`", client), target: "≤ 34 kB", met: client <= 34_000 },
    row("Bundle of `createToolkit`", toolkit),
  ];
}

const all = {
  echo,
  node,
  tracing,
  chunks,
  shapes,
  call,
  startUp,
  installed,
  workers,
  browser,
  mcp,
  features,
  lock,
  million,
  streams,
  parsing,
  bundle,
  postgres,
  stores,
  chat,
  limits,
  schemas,
  bridge,
  skills,
};
const names = Deno.args.length ? Deno.args : Object.keys(all);
if (names.some((name) => !Object.hasOwn(all, name))) {
  console.error(`The benchmarks are: ${Object.keys(all).join(", ")}`);
  Deno.exit(2);
}

console.log(`Deno ${Deno.version.deno}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log("| Work | Medians | Ratio (spread) | Target |\n| --- | --- | --- | --- |");
for (const name of names) {
  for (const { work, figures, result, target = "", met } of await all[name]()) {
    console.log(`| ${work} | ${figures} | ${result} | ${target}${target && !met ? ", **missed**" : ""} |`);
  }
}
