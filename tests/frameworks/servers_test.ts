// Callcard calls agents that the frameworks serve. `script.ts` says what their model answers to each request.
import { agentTools } from "@callcard/a2a";
import { assertEquals, assertStringIncludes } from "@std/assert";
import { startAdkAgent } from "./adk_agent.ts";
import { startMastraAgent } from "./mastra_agent.ts";
import { startStrandsAgent } from "./strands_agent.ts";

/** A `fetch` that changes the card, to make Callcard poll or use another interface. All else reaches the agent as is. */
const changingCard = (change) => async (url, init) => {
  const response = await fetch(url, init);
  return String(url).endsWith("agent-card.json") ? Response.json(change(await response.json())) : response;
};

const withoutStreaming = (card) => ({ ...card, capabilities: { ...card.capabilities, streaming: false } });

function onlyHttpJson(card) {
  const { url } = card.additionalInterfaces.find(({ transport }) => transport === "HTTP+JSON");
  return { ...card, url, preferredTransport: "HTTP+JSON", additionalInterfaces: [] };
}

/** Mastra serves its 0.3 card to a request that names no version. */
function withoutVersion(url, init) {
  const headers = new Headers(init.headers);
  headers.delete("a2a-version");
  return fetch(url, { ...init, headers });
}

/** Starts a conversation. Its function sends a message, which answers the agent's question if there is one. */
async function converse(agent, fetch) {
  const [tool] = await agentTools({ card: agent.url }, { fetch });
  const conversation = {};
  let replyTo;
  return async (task, data?) => {
    const pieces = [];
    function onEvent(event) {
      if (event.type !== "text") return;
      if (event.replace) pieces.length = 0;
      pieces.push(event.text);
    }
    const result = await tool.execute({ task, data, replyTo }, {
      conversation,
      onEvent,
      timeout: 30_000,
      answeredBy: "person",
    });
    replyTo = result.metadata.state === "input-required" ? result.metadata.taskId : undefined;
    return { ...result, pieces };
  };
}

function assertAnswer({ output, isError, metadata, pieces }, expected) {
  assertEquals(
    { output, isError, state: metadata.state, streamed: pieces.join("") },
    { output: expected, isError: false, state: "completed", streamed: expected },
  );
}

/** The output is the question, and then one line on how to answer it. */
function assertQuestion({ output, isError, metadata }, expected) {
  const lines = output.split("\n");
  const hint = lines.pop();
  assertEquals(
    { shown: lines.join("\n"), question: metadata.question, isError, state: metadata.state },
    { shown: expected, question: expected, isError: false, state: "input-required" },
  );
  assertStringIncludes(hint, `replyTo: ${metadata.taskId}`);
}

const adk = {
  start: startAdkAgent,
  failure: "model exploded",
  saidFirst: "The quick ",
  cityResult: '{"result":"Oslo"}',
  confirmation: 'Allow book({"city":"Oslo"})?',
  refusal: '{"error":"This tool call is rejected."}',
};
const strands = { start: startStrandsAgent, failure: "Agent execution error: model exploded", saidFirst: "The quick " };
const mastra = {
  start: startMastraAgent,
  failure: "Handler failed: model exploded",
  saidFirst: "The ",
  cityResult: '{"city":"Oslo"}',
  confirmation: 'Additional input is required to continue this task.\nAllow book({"city":"Oslo"})?',
  refusal: '"Tool call was not approved by the user"',
};

const peers = [
  { ...adk, name: "ADK, streamed", streams: true },
  { ...adk, name: "ADK, polled", fetch: changingCard(withoutStreaming) },
  { ...strands, name: "Strands, streamed", streams: true },
  // Strands stores a failure under a new task id, so the task that is polled stays "working".
  { ...strands, name: "Strands, polled", fetch: changingCard(withoutStreaming), failure: undefined },
  { ...mastra, name: "Mastra, streamed", streams: true },
  { ...mastra, name: "Mastra, polled", fetch: changingCard(withoutStreaming), saidFirst: undefined },
  { ...mastra, name: "Mastra in A2A 0.3", streams: true, fetch: withoutVersion },
];

for (const peer of peers) {
  const test = (behaviour, check) =>
    Deno.test(`${peer.name}: ${behaviour}`, async () => {
      await using agent = await peer.start();
      await check(await converse(agent, peer.fetch), agent);
    });

  test("an answer comes whole and once, without the model's thoughts", async (say) => {
    const result = await say("stream");
    assertAnswer(result, "The quick brown fox.");
    if (peer.streams) assertEquals(result.pieces, ["The ", "quick ", "brown ", "fox."]);
  });

  test("an answer that needed a tool has none of the tool's traffic", async (say) => {
    assertAnswer(await say("tool"), "It is sunny in Oslo.");
  });

  test("a second turn remembers the first, and does not repeat its answer", async (say) => {
    assertAnswer(await say("hello"), "You said: hello");
    assertAnswer(await say("recall"), "First you said: hello");
  });

  if (peer.failure) {
    test("a failure gives its reason, and then the text that came before it", async (say) => {
      const { output, isError, metadata } = await say("fail midway");
      const soFar = peer.saidFirst ? `\nWhat it had said so far:\n${peer.saidFirst}` : "";
      assertEquals({ output, isError }, {
        output: `A2A task ${metadata.taskId} failed: ${peer.failure}${soFar}`,
        isError: true,
      });
    });

    test("a failure before any text gives its reason, and the conversation goes on", async (say) => {
      const { output, isError, metadata } = await say("fail");
      assertEquals({ isError, state: metadata.state }, { isError: true, state: "failed" });
      assertStringIncludes(output, "model exploded");
      assertAnswer(await say("stream"), "The quick brown fox.");
    });
  }

  if (peer.cityResult) {
    test("a question is shown once, and its answer reaches the tool that asked", async (say) => {
      assertQuestion(await say("ask"), "Which city?");
      assertAnswer(await say("Oslo"), `The tool said ${peer.cityResult}`);
    });

    test('a confirmation names the call, and "yes" runs it once', async (say, agent) => {
      assertQuestion(await say("confirm"), peer.confirmation);
      assertEquals(agent.bookings, []);
      assertAnswer(await say("yes"), 'The tool said {"booked":"Oslo"}');
      assertEquals(agent.bookings, ["Oslo"]);
    });

    test('"no" to a confirmation does not run the call', async (say, agent) => {
      await say("confirm");
      assertAnswer(await say("no"), `The tool said ${peer.refusal}`);
      assertEquals(agent.bookings, []);
    });
  }
}

Deno.test("ADK's thoughts and tool traffic stay in metadata.parts", async () => {
  await using agent = await startAdkAgent();
  const say = await converse(agent);
  const { parts } = (await say("tool")).metadata;
  const thoughts = parts.filter((part) => part.metadata?.adk_thought).map((part) => part.text);
  assertEquals(thoughts, ["I need the weather.", "Now I can answer."]);
  assertEquals(parts.flatMap((part) => part.metadata?.adk_type ?? []), ["function_call", "function_response"]);
});

// The card prefers JSON-RPC, so only a user who sets `url` to the other interface meets this.
Deno.test("ADK over HTTP+JSON sends no metadata on parts, so its thoughts look like the answer and are kept", async () => {
  await using agent = await startAdkAgent();
  const say = await converse(agent, changingCard(onlyHttpJson));
  assertAnswer(await say("hello"), "You said: hello");
  assertAnswer(await say("recall"), "First you said: hello");
  assertAnswer(await say("stream"), "A pangram will do.\nThe quick brown fox.");
});

Deno.test("ADK's question takes data as its answer", async () => {
  await using agent = await startAdkAgent();
  const say = await converse(agent);
  await say("ask");
  assertAnswer(await say("", { city: "Oslo" }), 'The tool said {"city":"Oslo"}');
});

Deno.test("ADK's confirmation still waits after an answer that is neither yes nor no", async () => {
  await using agent = await startAdkAgent();
  const [tool] = await agentTools({ card: agent.url });
  const replyTo = (await tool.execute({ task: "confirm" })).metadata.taskId;
  const unclear = await tool.execute({ task: "only if it is cheap", replyTo }, { answeredBy: "person" });
  assertEquals([unclear.isError, unclear.metadata.code], [true, "INVALID_ARGUMENTS"]);
  assertStringIncludes(unclear.output, '"yes" or "no"');
  assertEquals((await tool.execute({ task: "yes", replyTo })).metadata.code, "PERSON_REQUIRED");
  assertEquals(agent.bookings, []);
  assertEquals(
    (await tool.execute({ task: "yes", replyTo }, { answeredBy: "person" })).output,
    'The tool said {"booked":"Oslo"}',
  );
});

Deno.test("Mastra's approval takes data as its answer", async () => {
  await using agent = await startMastraAgent();
  const say = await converse(agent);
  await say("confirm");
  assertAnswer(await say("", { approved: true }), 'The tool said {"booked":"Oslo"}');
  assertEquals(agent.bookings, ["Oslo"]);
});

Deno.test("Mastra, which fails a new task that has data, gets it as JSON text", async () => {
  await using agent = await startMastraAgent();
  const say = await converse(agent);
  assertAnswer(await say("Plot", { n: 7 }), 'You said: Plot\n{"n":7}');
});

Deno.test("ADK, which by default ignores a remote confirmation, asks again and is not reported as done", async () => {
  await using agent = await startAdkAgent({ allowsConfirmations: false });
  const say = await converse(agent);
  await say("confirm");
  assertQuestion(await say("yes"), adk.confirmation);
  assertEquals(agent.bookings, []);
});

for (const [name, { start }] of Object.entries({ ADK: adk, Strands: strands, Mastra: mastra })) {
  Deno.test(`${name}: "tools": "one" makes one tool of an agent and its inner tools`, async () => {
    await using agent = await start();
    const tools = await agentTools({ card: agent.url, tools: "one" });
    assertEquals(tools.length, 1);
    assertEquals((await tools[0].execute({ task: "tool" })).output, "It is sunny in Oslo.");
  });
}
