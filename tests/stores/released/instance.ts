// Serves the agent of the upgrade tests with the release that is in a folder: instance.ts FOLDER DATABASE.
import { pathToFileURL } from "node:url";
import { setupOf } from "./agent.ts";

const [folder, location] = Deno.args;
const load = (path) => import(pathToFileURL(`${folder}/${path}`).href);
const callcard = await load("mod.ts");
const store = location.startsWith("postgres:")
  ? (await load("src/adapters/postgres.ts")).postgresStore(location)
  : (await load("src/adapters/sqlite.ts")).sqliteStore(location);
// A task whose text is a URL waits until that answers.
const gate = async (task) => await (await fetch(task.text, { signal: task.signal })).text();
const { toolkit, ...options } = await setupOf(callcard, { gate, leaseMs: 6000 });
console.log((await callcard.serve(toolkit, "127.0.0.1:0", { ...options, store, onError() {} })).url);
// If the tests die, their end of this pipe closes.
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.exit(1);
