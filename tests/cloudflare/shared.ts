// A Worker with everything at the top of its module. With `?leave`, a request ends as soon as the test says so.
import { createClient, createToolkit } from "../../mod.ts";
import { mcp } from "../../src/mcp/mod.ts";
import { searchable } from "../../src/search/mod.ts";
// Every entry that is meant for Workers must load there.
import "../../src/adapters/cloudflare/mod.ts";
import "../../src/auth/mod.ts";
import "../../src/client/mod.ts";
import "../../src/otel/mod.ts";

const oauth = { tokenUrl: "https://login.test/token", clientId: "id", clientSecret: "${SECRET}" };
const read = async (name) => await (await fetch(`https://${name}.test/`)).text();
const toolkitOf = (mcpConfig) => createToolkit({ mcpConfig, mcp, env: { SECRET: { get: () => read("secret") } } });

const agents = await toolkitOf({ agents: { desk: { card: "https://desk.test", oauth } } });
const search = searchable(await toolkitOf({ agents: { desk: { card: "https://desk.test" } } }));
const client = createClient({ baseUrl: "https://model.test/v1", style: "openai", model: "fake" });
const conversation = {};
const outputOf = async (running) => (await running).output;

const uses = {
  agent: () => outputOf(agents.execute("Desk_ask", { task: "hi" })),
  search: async () => (await outputOf(search.execute("find_tools", { query: "ask" }))).match(/Desk_ask/)[0],
  model: async () => (await client.run("hi", { toolkit: agents })).text,
  saving() {
    conversation.changes = (conversation.changes ?? 0) + 1;
    const onEvent = () => conversation.changes++;
    const ctx = { conversation, onEvent, onConversation: () => read("database") };
    return outputOf(agents.execute("Desk_ask", { task: "hi" }, ctx));
  },
};
for (const name of ["modern", "sessionful", "sse"]) {
  const toolkit = await toolkitOf({ mcpServers: { server: { url: `https://${name}.test/mcp` } } });
  uses[name] = () => outputOf(toolkit.execute("server_echo", { text: "hi" }));
}

/** An object's I/O is its own too. */
export class Holder {
  fetch = async ({ url }) => new Response(await uses[new URL(url).pathname.slice(1)]());
}

export default {
  async fetch({ url }, env) {
    const { pathname, search } = new URL(url);
    if (search === "?object") return await env.HOLDERS.get(env.HOLDERS.newUniqueId()).fetch(url);
    const work = uses[pathname.slice(1)]();
    return search === "?leave" ? await env.LEAVE.fetch(url) : new Response(await work);
  },
};
