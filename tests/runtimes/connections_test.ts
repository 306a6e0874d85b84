// Raw HTTP, since `fetch` hides which connection a request takes.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { connect } from "node:net";
import { createToolkit, serve } from "../../mod.ts";
import { serve as serveWithNodeHttp } from "../../src/adapters/node.ts";
import { message, scripted } from "../server/kit.ts";
import { bundle, bundleFile } from "./bundle.ts";
import { nodeTest, startServer } from "./programs.ts";
import { startWorker } from "./workerd.ts";

const POST = "POST /message:send HTTP/1.1\r\nhost: localhost\r\na2a-version: 1.0\r\ncontent-type: application/json\r\n";
const chunked = (...pieces) =>
  `transfer-encoding: chunked\r\n\r\n${
    pieces.map((piece) => `${piece.length.toString(16)}\r\n${piece}\r\n`).join("")
  }0\r\n\r\n`;
const whole = (body) => `content-length: ${body.length}\r\n\r\n${body}`;
const thousands = (character, count) => Array(count).fill(character.repeat(1000));
const hello = () => JSON.stringify({ message: message("hello") });

/** Sends the requests on one connection, each once the last is answered. Gives the answers, up to where it was closed. */
function converse(url, ...requests) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  const answers = [];
  let text = "";
  socket.write(requests[0]);
  socket.on("data", (bytes) => {
    if (!/\}\}(\r\n0\r\n\r\n)?$/.test(text += bytes)) return;
    answers.push(text);
    text = "";
    if (answers.length < requests.length) socket.write(requests[answers.length]);
    else socket.destroy();
  });
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => (reject(new Error(`The connection hangs after: ${answers}`)), socket.destroy()),
      20_000,
    );
    socket.on("close", () => (clearTimeout(timer), resolve(answers)));
  });
}

async function checkRefusals(url) {
  const refused = [
    ...[1, 7, 7, 15, 63].map((count) => [chunked(...thousands(" ", count), ...thousands("[", 100)), "jsonDepth"]),
    [whole(" ".repeat(70_000) + "[".repeat(70_000)), "jsonDepth"],
    [chunked(...thousands(" ", 400)), "requestBytes"],
    [whole(" ".repeat(400_000)), "requestBytes"],
  ];
  for (const [rest, limit] of refused) {
    const [refusal, next] = await converse(url, POST + rest, POST + whole(hello()));
    // A server that closes a connection with bytes still arriving may reset it before its answer is read.
    if (refusal) assertStringIncludes(refusal, `limits.${limit}`);
    if (next) assertStringIncludes(next, "echo: hello");
  }
  assertMatch((await converse(url, POST + whole(hello())))[0], /echo: hello/);
}

const toolkit = await createToolkit({ skills: [scripted] });
const limits = { requestBytes: 150_000 };

Deno.test("on Deno, a connection whose body is refused half way is closed or serves the next request", async () => {
  for (const start of [serve, serveWithNodeHttp]) {
    await using agent = await start(toolkit, 0, { limits });
    await checkRefusals(agent.url);
  }
});

nodeTest("on Node, a body that is refused half way leaves the process and the connection well", async (_, node) => {
  await using script = await bundleFile(import.meta.resolve("./runners/node_agent.ts"), "deno");
  for (const program of Deno.env.get("CALLCARD_TEST_NODES")?.split(":") ?? [node]) {
    await using agent = await startServer(program, [script.path]);
    await checkRefusals(agent.url);
    const answers = await converse(agent.url, POST + chunked(...thousands(" ", 2000)), POST + whole(hello()));
    assertEquals(answers.map((answer) => answer.slice(9, 12)), ["413", "200"]);
  }
});

Deno.test("on workerd, a connection whose body is refused half way is closed or serves the next request", async () => {
  await using agent = await startWorker(await bundle(import.meta.resolve("./runners/worker_agent.ts")));
  await checkRefusals(agent.url);
});

Deno.test("on workerd, running tasks may hold only a part of an isolate's memory", async () => {
  await using agent = await startWorker(await bundle(import.meta.resolve("./runners/worker_agent.ts")));
  const parts = [{ text: "hang" }, { data: Array(40_000).fill({}) }];
  const configuration = { returnImmediately: true, historyLength: 0 };
  const send = () => POST + whole(JSON.stringify({ message: message("", { parts }), configuration }));
  const answers = await converse(agent.url, ...Array.from({ length: 12 }, send));
  assertStringIncludes(answers.at(-1), `${24 * 2 ** 20} bytes (limits.runningBytes)`);
});

Deno.test("the server that the command uses answers a client that offers to upgrade to HTTP/2, as Java's does", async () => {
  await using agent = await serveWithNodeHttp(toolkit, 0);
  const head = `${POST}connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABkAAQAAP__\r\n`;
  const answers = await converse(agent.url, head + whole(hello()), head + chunked(hello()));
  assertEquals(answers.map((answer) => answer.includes("echo: hello")), [true, true]);
});
