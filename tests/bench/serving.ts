import { scratch } from "../package/project.ts";
import { bundleFile, outputOf } from "../runtimes/bundle.ts";
import { startServer } from "../runtimes/programs.ts";
import { installedPostgres, newDatabase, startCluster } from "../stores/postgres_cluster.ts";
import { check, HEADERS, load, ratioRow, rounds, rpcBody, shown, startAgent } from "./measure.ts";
import { TOKEN } from "./script.ts";

const rateOf = (agent, token?) => async () => (await load(agent.url, { seconds: 2, token })).rate;

export async function echo() {
  await using folder = await scratch();
  await using floor = await startAgent("floor");
  await using batchedFloor = await startAgent("batchedFloor");
  await using bare = await startAgent("bareHandler");
  await using sdk = await startAgent("sdk");
  await using open = await startAgent("memory");
  await using guarded = await startAgent("guarded");
  await using sqlite = await startAgent("sqlite", `${folder.path}/tasks.sqlite`);
  const rates = await rounds(11, {
    batchedFloor: rateOf(batchedFloor),
    bare: rateOf(bare),
    floor: rateOf(floor),
    open: rateOf(open),
    guarded: rateOf(guarded, TOKEN),
    sdk: rateOf(sdk),
    sqlite: rateOf(sqlite, TOKEN),
  });
  const row = (work, pair, atLeast?) => ratioRow(work, pair, "requests/s", { atLeast });
  return [
    row("Echo with `bearerAuth` / the SDK without auth", [rates.guarded, rates.sdk], 5),
    row("Echo with `bearerAuth` / without", [rates.guarded, rates.open], 0.85),
    row("Echo without `auth` / the SDK", [rates.open, rates.sdk], 6),
    row("Echo without `auth` / the floor", [rates.open, rates.floor], 0.7),
    row("Echo without `auth` / the floor, batched", [rates.open, rates.batchedFloor]),
    row("Echo from a mounted `createHandler` / the SDK", [rates.bare, rates.sdk], 4),
    row("Echo with `auth` on SQLite / the SDK in memory", [rates.sqlite, rates.sdk], 1),
  ];
}

export async function node() {
  await using script = await bundleFile(import.meta.resolve("./node_agents.ts"), "deno");
  await using sdk = await startServer("node", [script.path, "sdk"]);
  await using ours = await startServer("node", [script.path, "callcard"]);
  const rates = await rounds(7, { sdk: rateOf(sdk), ours: rateOf(ours) });
  const work = `Echo on Node ${/\d+/.exec(await outputOf("node", ["--version"]))} / the SDK on Express`;
  return [ratioRow(work, [rates.ours, rates.sdk], "requests/s", { atLeast: 4 })];
}

export async function tracing() {
  await using plain = await startAgent("guarded");
  await using traced = await startAgent("traced");
  await using floor = await startAgent("twoSpans");
  const rates = await rounds(7, {
    plain: rateOf(plain, TOKEN),
    traced: rateOf(traced, TOKEN),
    floor: rateOf(floor, TOKEN),
  });
  return [
    ratioRow("Echo with `bearerAuth` and `otel()` / with two bare spans", [rates.traced, rates.floor], "requests/s"),
    ratioRow("Echo with `bearerAuth` and `otel()` / without `otel()`", [rates.traced, rates.plain], "requests/s"),
  ];
}

export async function postgres() {
  if (!installedPostgres()) return [{ work: "Echo, PostgreSQL", figures: "", result: "skipped: it is not installed" }];
  await using cluster = await startCluster();
  const url = await newDatabase(cluster.url);
  await using one = await startAgent("postgres", url);
  await using two = await startAgent("postgres", url);
  await using three = await startAgent("postgres", url);
  // The connections are shared out, so that the load is the same whatever the number of instances.
  const across = (...agents) => async () => {
    const loads = await Promise.all(agents.map((agent) => load(agent.url, { connections: 36 / agents.length })));
    return loads.reduce((sum, { rate }) => sum + rate, 0);
  };
  const rates = await rounds(3, { one: across(one), two: across(one, two), three: across(one, two, three) });
  return [
    ratioRow("Echo, PostgreSQL, two instances / one", [rates.two, rates.one], "requests/s"),
    ratioRow("Echo, PostgreSQL, three instances / one", [rates.three, rates.one], "requests/s"),
  ];
}

const memoryOf = async (agent) => JSON.parse(await agent.say("memory"));

export async function million() {
  await using agent = await startAgent("memory");
  let sent = 0;
  const memoryAfter = async (count) => {
    while (sent < count) sent += (await load(agent.url, { seconds: 1 })).requests;
    return await memoryOf(agent);
  };
  const [early, late] = [await memoryAfter(100_000), await memoryAfter(1_000_000)];
  return Object.entries({ heapUsed: "Heap", rss: "Resident memory" }).map(([key, name]) =>
    ratioRow(`${name} after 1,000,000 tasks / 100,000`, [[late[key] / 1e6], [early[key] / 1e6]], "MB", { atMost: 1.1 })
  );
}

async function streamsOn(kind, work, count = 5000) {
  await using agent = await startAgent(kind);
  await load(agent.url, { seconds: 1 });
  const before = await memoryOf(agent);
  const open = () =>
    fetch(agent.url, { method: "POST", headers: HEADERS, body: rpcBody("SendStreamingMessage", "hold") });
  const responses = [];
  while (responses.length < count) responses.push(...await Promise.all(Array.from({ length: 100 }, open)));
  const during = await memoryOf(agent);
  await agent.say("release");
  const texts = await Promise.all(responses.map((response) => response.text()));
  check("The count of finished streams", texts.filter((text) => /echo: hold.*COMPLETED/s.test(text)).length, count);
  const each = (key) => (during[key] - before[key]) / count / 1000;
  const [figures, result] = [`${shown(each("heapUsed"))} kB of heap each`, `${shown(each("rss"))} kB resident each`];
  return { work, figures, result };
}

export async function streams() {
  return [
    await streamsOn("roomy", "5,000 open streams, all finishing"),
    await streamsOn("streamFloor", "The same on a bare `Deno.serve`"),
  ];
}
