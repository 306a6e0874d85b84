// Each feature in one process, small and large, beside the least that does the same job.
import MiniSearch from "minisearch";
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import { z } from "zod";
import { createHandler, createToolkit, defineTool } from "../../mod.ts";
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { searchable } from "../../src/search/mod.ts";
import { scratch } from "../package/project.ts";
import { beside, check, HEADERS } from "./measure.ts";

const URL = "https://bench.test/";

/** An agent with one skill, a toolkit that calls it, and a way to call it with no client. */
async function served(skill, options) {
  const skills = [{ name: "do", description: "Does it", ...skill }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Bench" }, ...options });
  const toolkit = await createToolkit({ agents: [URL], fetch: (url, init) => handler(new Request(url, init)) });
  async function rpc(method, params) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    return (await (await handler(new Request(URL, { method: "POST", headers: HEADERS, body }))).json()).result;
  }
  const send = async (parts) =>
    (await rpc("SendMessage", { message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts } })).task;
  return { toolkit, rpc, send, [Symbol.asyncDispose]: () => handler.close() };
}

async function typed() {
  const order = z.object({ rows: z.array(z.object({ sku: z.string().regex(/^[A-Z]+-\d+$/), count: z.int().min(1) })) });
  const jsonSchema = z.toJSONSchema(order);
  await using plain = await served({ run: (task) => ({ data: order.parse(task.message.parts[0].data) }) });
  const rows = [];
  for (const [kind, schema] of [["Zod", order], ["JSON Schema", jsonSchema]]) {
    await using agent = await served({ input: schema, output: schema, run: (task) => task.input });
    rows.push(
      ...await beside(`A skill typed by ${kind}, # rows / an untyped one that calls Zod`, [5, 10_000], (size) => {
        const data = { rows: Array.from({ length: size }, (_, n) => ({ sku: `AB-${n}`, count: n + 1 })) };
        const sending = ({ send }) => async () =>
          check("The rows", (await send([{ data }])).artifacts[0].parts.at(-1).data.rows.length, size);
        return { ours: sending(agent), theirs: sending(plain) };
      }),
    );
  }
  return rows;
}

async function steps() {
  await using folder = await scratch();
  const store = sqliteStore(`${folder.path}/tasks.sqlite`);
  const database = new DatabaseSync(`${folder.path}/bare.sqlite`);
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE steps (name, value)");
  const insert = database.prepare("INSERT INTO steps VALUES (?, ?)");
  async function run(task) {
    for (let n = 0; n < Number(task.text); n++) await task.step(`row ${n}`, () => n);
    return "ok";
  }
  const agent = await served({ run }, { store });
  const rows = await beside("A task of # steps on SQLite / as many bare commits", [5, 500], (size) => ({
    ours: async () => check("The steps", (await agent.send([{ text: `${size}` }])).artifacts[0].parts[0].text, "ok"),
    theirs() {
      for (let n = 0; n < size; n++) insert.run(`row ${n}`, `${n}`);
    },
  }));
  await agent[Symbol.asyncDispose]();
  await store.close();
  database.close();
  return rows;
}

async function files() {
  await using agent = await served({ run: (task) => `${task.message.parts.at(-1).raw.length}` });
  return await beside("A `File` of # bytes to an agent / one bare request", [10_000, 5_000_000], (size) => {
    const file = new File([Uint8Array.from({ length: size }, (_, n) => n * n % 251)], "scan.pdf");
    const expected = `${Math.ceil(size / 3) * 4}`;
    return {
      ours: async () =>
        check("The file", (await agent.toolkit.execute("Bench_do", { task: "Read", files: [file] })).output, expected),
      async theirs() {
        const raw = Buffer.from(await file.arrayBuffer()).toString("base64");
        check("The file", (await agent.send([{ text: "Read" }, { raw }])).artifacts[0].parts[0].text, expected);
      },
    };
  });
}

function search() {
  return beside("`find_tools` among # tools / MiniSearch alone", [50, 5000], async (size) => {
    const topics = ["invoices", "flights", "payroll", "tickets", "contracts", "stock", "weather"];
    const listed = Array.from({ length: size }, (_, id) => (
      { id, name: `desk${id}`, description: `Looks up ${topics[id % 7]} and ${topics[id % 5]} for region r${id}` }
    ));
    const extraTools = listed.map(({ name, description }) => defineTool({ name, description, run: () => "" }));
    const toolkit = searchable(await createToolkit({ extraTools, onProblem() {} }));
    const index = new MiniSearch({ fields: ["name", "description"], searchOptions: { prefix: true, fuzzy: 0.2 } });
    index.addAll(listed);
    const query = "invoice r42";
    return {
      ours: async () =>
        check("The search", (await toolkit.execute("find_tools", { query })).output.includes("desk42"), true),
      theirs: () => check("The search", index.search(query)[0].id, 42),
    };
  });
}

async function pending() {
  await using agent = await served({ run: (task) => task.ask("Sure?") });
  return await beside("`pending` with # open tasks / as many bare reads", [2, 100], async (size) => {
    const ctx = { conversation: {} };
    const ids = [];
    while (ids.length < size) ids.push((await agent.toolkit.execute("Bench_do", { task: "Go" }, ctx)).metadata.taskId);
    return {
      ours: async () => check("The open tasks", (await agent.toolkit.pending(ctx)).length, size),
      theirs: async () =>
        check(
          "The last task",
          (await Promise.all(ids.map((id) => agent.rpc("GetTask", { id })))).at(-1).id,
          ids.at(-1),
        ),
    };
  });
}

export async function features() {
  return [...await typed(), ...await steps(), ...await files(), ...await search(), ...await pending()];
}
