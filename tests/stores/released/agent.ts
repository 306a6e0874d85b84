// The agent of the upgrade tests. It is built from whichever release's `mod.ts` it is given, and also runs in workerd.

/** A model that answers with all that it has been told, so that its answer shows the history. */
async function parrot(url, init) {
  const { messages } = await new Request(url, init).json();
  const content = messages.filter(({ role }) => role === "user").map(({ content }) => content).join();
  const chunk = { choices: [{ index: 0, delta: { content }, finish_reason: "stop" }] };
  return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  });
}

/** `gate()` is awaited in the middle of the slow skills, and `post` is the webhooks' `fetch`. */
export async function setupOf({ createClient, createToolkit }, { gate = () => {}, post }) {
  async function* twoParts(task) {
    task.progress("Halfway");
    yield "begun ";
    await gate(task);
    yield "and ended";
  }
  const skills = {
    echo: { run: (task) => task.message.parts },
    greet: { run: (task) => task.history.length === 1 ? task.ask("Who is there?") : `Hello, ${task.text}` },
    once: { run: twoParts },
    again: { run: twoParts, retry: true },
    chat: { content: "Repeat it all." },
    remember: {
      async run(task) {
        const conversation = await task.conversation();
        conversation.said = [...conversation.said ?? [], task.text];
        return conversation.said.join();
      },
    },
  };
  return {
    toolkit: await createToolkit({
      skills: Object.entries(skills).map(([name, skill]) => ({ name, description: name, ...skill })),
    }),
    a2a: { name: "Upgraded", defaultSkill: "echo" },
    auth: (request) => ({ id: request.headers.get("authorization").replace("Bearer ", "") }),
    client: createClient({ baseUrl: "https://model.test/v1", style: "openai", model: "parrot", fetch: parrot }),
    push: { fetch: post },
    limits: { leaseMs: 1000, graceMs: 0 },
  };
}
