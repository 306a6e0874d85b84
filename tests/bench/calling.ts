import { SendMessageRequest } from "a2a-sdk-1";
import { ClientFactory } from "a2a-sdk-1/client";
import { agentTools, createToolkit, parseConfig } from "../../mod.ts";
import { frame } from "../client/fake_agent.ts";
import { check, HEADERS, median, ratioRow, rounds, rpcBody, startAgent, timed } from "./measure.ts";
import { CHUNK, TOKEN } from "./script.ts";

export async function officialStream(client, text, options?) {
  const request = SendMessageRequest.fromJSON(JSON.parse(rpcBody("", text)).params);
  let answer = "";
  for await (const { payload } of client.sendMessageStream(request, options)) {
    answer += payload.value.artifact?.parts[0].content.value ?? "";
  }
  return answer;
}

const rawStream = async (url, text) =>
  await (await fetch(url, { method: "POST", headers: HEADERS, body: rpcBody("SendStreamingMessage", text) })).text();

const textIn = (stream) => [...stream.matchAll(/"text":"(\d*)"/g)].map((match) => match[1]).join("");

/** A tool whose agent has `count` separate chunks ready to be read, so that only the calling side is measured. */
async function toolWithChunks(count) {
  const ids = { taskId: "t", contextId: "c" };
  const bytes = new TextEncoder().encode(
    frame({ task: { id: "t", contextId: "c", status: { state: "TASK_STATE_WORKING" } } }) +
      frame({ artifactUpdate: { ...ids, append: true, artifact: { artifactId: "a", parts: [{ text: CHUNK }] } } })
        .repeat(count) +
      frame({ statusUpdate: { ...ids, status: { state: "TASK_STATE_COMPLETED" } } }),
  );
  const reads = Array.from(
    { length: Math.ceil(bytes.length / 65_536) },
    (_, n) => bytes.subarray(n * 65_536, (n + 1) * 65_536),
  );
  const supportedInterfaces = [{ url: "/", protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  const fetch = (_, { method }) =>
    Promise.resolve(
      method === "POST"
        ? new Response(ReadableStream.from(reads), { headers: { "content-type": "text/event-stream" } })
        : Response.json({ name: "Bench", supportedInterfaces, capabilities: { streaming: true }, skills: [] }),
    );
  return (await agentTools({ card: "https://bench.test/card.json" }, { fetch }))[0];
}

export async function chunks() {
  await using sdk = await startAgent("sdk");
  await using ours = await startAgent("memory");
  const client = await new ClientFactory().createFromUrl(sdk.url);
  const [tool] = await agentTools({ card: ours.url });
  // Reading the answer out of what came back is left out of the time.
  const timeOf = (count, get, read = (answer) => answer) => async () => {
    let got;
    const ms = await timed(async () => got = await get(`chunks ${count}`));
    check(`A stream of ${count} chunks`, read(got), CHUNK.repeat(count));
    return ms;
  };
  const through = (tool) => async (task) => (await tool.execute({ task }, { onEvent() {} })).output;
  const few = await rounds(11, {
    sdk: timeOf(1000, (text) => officialStream(client, text)),
    ours: timeOf(1000, through(tool)),
  });
  const many = await rounds(9, {
    served: timeOf(10_000, (text) => rawStream(ours.url, text), textIn),
    servedMore: timeOf(100_000, (text) => rawStream(ours.url, text), textIn),
    called: timeOf(10_000, through(await toolWithChunks(10_000))),
    calledMore: timeOf(100_000, through(await toolWithChunks(100_000))),
  });
  return [
    ratioRow("1,000 chunks end to end, the SDK / Callcard", [few.sdk, few.ours], "ms", { atLeast: 150 }),
    ratioRow("Serving 100,000 chunks / 10,000", [many.servedMore, many.served], "ms", { atMost: 12 }),
    ratioRow("Calling with 100,000 chunks / 10,000", [many.calledMore, many.called], "ms", { atMost: 12 }),
  ];
}

export async function call() {
  await using agent = await startAgent("guarded");
  const headers = { Authorization: "Bearer ${TOKEN}" };
  const [tool] = await agentTools({ card: agent.url, headers }, { env: { TOKEN } });
  const client = await new ClientFactory().createFromUrl(agent.url);
  const options = { serviceParameters: { Authorization: `Bearer ${TOKEN}` } };
  const medianOf = (name, ask) => async () => {
    const times = [];
    for (let n = 0; n < 500; n++) times.push(await timed(async () => check(name, await ask(), "echo: hello")));
    return median(times) * 1000;
  };
  const micros = await rounds(25, {
    ours: medianOf("The tool", async () => (await tool.execute({ task: "hello" })).output),
    sdk: medianOf("The SDK's client", () => officialStream(client, "hello", options)),
  });
  const work = "A streamed tool call with `Authorization` / the SDK's client";
  return [ratioRow(work, [micros.ours, micros.sdk], "µs", { atMost: 1 })];
}

export async function startUp() {
  await using peers = await startAgent("slowCards");
  const timeOf = (count) => () =>
    timed(async () => {
      const agents = Array.from({ length: count }, (_, n) => ({ card: `${peers.url}/${n}.json` }));
      check("The count of tools", (await createToolkit({ agents })).tools().length, count);
    });
  const ms = await rounds(5, { one: timeOf(1), hundred: timeOf(100) });
  return [ratioRow("Start-up with 100 peers / one", [ms.hundred, ms.one], "ms", { atMost: 3 })];
}

export async function parsing() {
  const timeOf = (count) => {
    const entry = (
      n,
    ) => [`agent-${n}`, { card: `https://agents.test/${n}`, timeout: 5000, headers: { Authorization: "Bearer ${T}" } }];
    const text = JSON.stringify(
      { agents: Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n))) },
      null,
      2,
    );
    // Both sizes parse as many entries in a round, so that both pay their share of garbage collection.
    const repeats = 50_000 / count;
    return async () =>
      await timed(() => {
        for (let n = 0; n < repeats; n++) check("The count of agents", parseConfig(text).agents.length, count);
      }) / repeats;
  };
  const ms = await rounds(7, { few: timeOf(1000), many: timeOf(10_000) });
  return [ratioRow("`parseConfig` on 10,000 entries / 1,000", [ms.many, ms.few], "ms", { atMost: 12 })];
}
