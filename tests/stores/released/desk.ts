// The two agents behind 4d2293e/desk.sql and billing.sql: a desk whose code and model pass billing's approvals up to
// its caller. They are built from whichever release's `mod.ts` is given.

const APPROVAL = { schema: { type: "object", properties: { ok: { type: "boolean" } } }, from: "person" };
const ORDER = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };

/** A model that has the request quoted by billing, and then repeats what that gave. */
function clerk(did, gate) {
  return async (url, init) => {
    const { messages } = await new Request(url, init).json();
    const [order, last] = [messages.findLast(({ role }) => role === "user").content, messages.at(-1)];
    const call = { name: "Billing_quote", arguments: JSON.stringify({ task: order }) };
    const isQuoted = last.role === "tool";
    if (isQuoted) await gate(order);
    else did.push(`model ${order}`);
    const delta = isQuoted ? { content: last.content } : { tool_calls: [{ index: 0, id: "c", function: call }] };
    const chunk = { choices: [{ index: 0, delta, finish_reason: isQuoted ? "stop" : "tool_calls" }] };
    return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
      headers: { "content-type": "text/event-stream" },
    });
  };
}

/** `did` fills with the work that is done. `gate(order)` is awaited before a refund's or the model's last words. */
export async function deskOf({ createClient, createHandler, createToolkit, serve }, stores, gate = () => {}) {
  const did = [];
  const options = { auth: () => ({ id: "ann" }), limits: { graceMs: 0 } };
  async function quote(task) {
    const order = task.history[0].parts[0].text;
    await task.step("look", () => did.push(`look ${order}`));
    return task.answer ? `quote ${order} ${task.answer.ok}` : task.ask("May I quote?", APPROVAL);
  }
  const billing = createHandler(
    await createToolkit({ skills: [{ name: "quote", description: "Quotes", typedQuestions: true, run: quote }] }),
    { ...options, a2a: { name: "Billing" }, store: stores.billing },
  );
  async function refund(task) {
    const { order } = task.input;
    const quoted = await task.call("Billing_quote", { task: order });
    if (quoted.metadata?.question) return task.relay(quoted);
    if (!task.answer) return task.ask("Refund it?", APPROVAL);
    await task.step("pay", () => did.push(`pay ${order}`));
    await gate(order);
    return `${quoted.output}, refund ${task.answer.ok}`;
  }
  const toolkit = await createToolkit({
    agents: ["https://billing.test"],
    fetch: (url, init) => billing(new Request(url, init)),
    skills: [
      { name: "refund", description: "Refunds", input: ORDER, retry: true, run: refund },
      { name: "clerk", description: "Asks billing", content: "Get a quote.", retry: true },
    ],
  });
  const client = createClient({
    baseUrl: "https://model.test/v1",
    style: "openai",
    model: "m",
    fetch: clerk(did, gate),
  });
  const a2a = { name: "Desk", defaultSkill: "refund" };
  const { url, stop } = await serve(toolkit, "127.0.0.1:0", { ...options, a2a, client, store: stores.desk });
  return { url, did, [Symbol.asyncDispose]: () => stop().then(billing.close) };
}
