import { assertEquals } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { otel } from "../../src/otel/mod.ts";
import { bundle, startWorkerd, until } from "../cloudflare/workerd.ts";
import { exportSpans, treeOf } from "./spans.ts";

Deno.test("a trace goes from a Worker into its Durable Object", async () => {
  const durableObjects = { SHARDS: { className: "Shard", useSQLite: true } };
  await using workerd = await startWorkerd([{
    name: "desk",
    script: await bundle(import.meta.resolve("./workerd_agent.ts")),
    durableObjects,
  }]);
  const spans = [];
  exportSpans((span) => spans.push(span));
  await using toolkit = await createToolkit({ agents: workerd.urls, telemetry: otel() });
  assertEquals((await toolkit.execute("Desk_help", { task: "Time?" })).output, "noon");

  const logged = () => [...workerd.logs().matchAll(/SPAN (.*)\n/g)].map(([, json]) => JSON.parse(json));
  await until(() => logged().length >= 3, "the Worker has logged its spans");
  assertEquals(treeOf([...spans, ...logged()]), [
    "execute_tool Desk_help",
    "  SendStreamingMessage",
    "    SendStreamingMessage",
    "      invoke_agent Desk",
    "        execute_tool now",
  ]);
});
