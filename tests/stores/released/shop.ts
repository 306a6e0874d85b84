// The agent behind the fixtures in 4d2293e/, which has steps, remote tasks and a question. It is built from whichever
// release's `mod.ts` it is given, and also runs in workerd.

/** `fetch` leads to a `bank()`. */
export async function shopOf({ createToolkit }, fetch) {
  const visit = async (path) => await (await fetch(`https://bank.test/${path}`, {})).text();
  const charge = (task) => task.step("charge", () => visit("charge"));
  const pay = async (task, text) => (await task.call("Bank_pay", { task: text })).output;
  const skills = {
    order: {
      retry: true,
      run: async (task) => [await charge(task), await pay(task, task.text), await visit("gate")].join(),
    },
    confirm: {
      async run(task) {
        const receipt = await charge(task);
        return task.history.length === 1 ? task.ask("Sure?") : `${receipt},${task.text}`;
      },
    },
    relay: {
      async run(task) {
        await pay(task, "asking");
        return task.ask("The bank asks: which account?");
      },
    },
  };
  return {
    toolkit: await createToolkit({
      agents: ["https://bank.test"],
      fetch,
      skills: Object.entries(skills).map(([name, skill]) => ({ name, description: name, ...skill })),
    }),
    a2a: { name: "Shop", defaultSkill: "order" },
    auth: (request) => ({ id: request.headers.get("authorization").replace("Bearer ", "") }),
    limits: { graceMs: 0 },
  };
}

const CARD = {
  name: "Bank",
  description: "Pays",
  version: "1",
  supportedInterfaces: [{ url: "https://bank.test/rpc", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: {},
  skills: [{ id: "pay", name: "pay", description: "Pays", tags: [] }],
};

/**
 * All that the shop calls. A task's id is the text that started it. While the bank `isStuck`, the gate stays shut and
 * the task "slow" keeps working. `heard` fills with each request that changes something.
 */
export function bank({ isStuck = false } = {}) {
  const heard = [];
  function taskOf(id, method) {
    const task = (state, more) => ({ id, contextId: id, status: { state: `TASK_STATE_${state}` }, ...more });
    if (method === "CancelTask") return task("CANCELED");
    if (id === "asking") return task("INPUT_REQUIRED");
    if (id === "slow" && isStuck) return task("WORKING");
    return task("COMPLETED", { artifacts: [{ artifactId: "a", parts: [{ text: `paid ${id}` }] }] });
  }
  async function answer(request) {
    const { pathname } = new URL(request.url);
    if (pathname === "/gate") return isStuck ? new Promise(() => {}) : new Response("shipped");
    if (pathname === "/charge") return new Response(`receipt ${heard.push("charge")}`);
    if (request.method === "GET") return Response.json(CARD);
    const { id, method, params } = await request.json();
    const task = taskOf(params.id ?? params.message.parts[0].text, method);
    if (method !== "GetTask") heard.push(`${method} ${task.id}`);
    return Response.json({ jsonrpc: "2.0", id, result: params.message ? { task } : task });
  }
  return { heard, answer, fetch: (url, init) => answer(new Request(url, init)) };
}
