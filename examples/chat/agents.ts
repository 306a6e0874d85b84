// Three A2A agents to talk to. They run in this process, with no port, and keep their tasks across a restart.
import {
  createHandler,
  createToolkit,
  defineSkill,
  type Fetch,
  type Handler,
  type SkillTask,
  TaskError,
} from "@callcard/a2a";
import { sqliteStore } from "@callcard/a2a/sqlite";

const NEEDS_CSV = "Send a CSV file with a header, and then a category and an amount on each line, such as Rent,1200";

/** The lines of the task's CSV file, added up by category, largest first. */
async function totalsOf(task: SkillTask): Promise<[string, number][]> {
  const raw = task.message.parts.find((part) => part.raw)?.raw ?? "";
  const lines = (await new Blob([Uint8Array.fromBase64(raw)]).text()).trim().split(/\r\n?|\n/).slice(1);
  const totals = new Map<string, number>();
  for (const line of lines) {
    const [, category, amount] = /^([^,"]+),\s*(\d+(?:\.\d\d?)?)\s*$/.exec(line) ?? [];
    if (!category) throw new TaskError(`Cannot read the line "${line.slice(0, 80)}". ${NEEDS_CSV}`);
    totals.set(category.trim(), (totals.get(category.trim()) ?? 0) + Number(amount));
  }
  if (!totals.size) throw new TaskError(NEEDS_CSV);
  return [...totals].sort(([, a], [, b]) => b - a);
}

const total = defineSkill({
  name: "total",
  description: "Adds up a CSV file of expenses by category, and gives the totals as a CSV file",
  async run(task) {
    const totals = await totalsOf(task);
    const lines = totals.map(([category, amount]) => `${category},${amount.toFixed(2)}\n`);
    const file = new File(["category,total\n", ...lines], "totals.csv", { type: "text/csv" });
    return [{ text: `Added up ${totals.length} categories. The largest is ${totals[0][0]}.` }, file];
  },
});

const audit = defineSkill({
  name: "audit",
  description: "Checks the books for a number of months, which takes a while",
  retry: true,
  async run(task) {
    const months = Number(/\d+/.exec(task.text)?.[0] ?? 24);
    for (let month = 1; month <= months && !task.signal.aborted; month++) {
      task.progress(`Checking month ${month} of ${months}`);
      await task.step(`month ${month}`, () => new Promise<void>((resolve) => setTimeout(resolve, 700)));
    }
    return `Checked ${months} months. The books balance.`;
  },
});

const chart = defineSkill({
  name: "chart",
  description: "Draws a CSV file of totals as a bar chart",
  async run(task) {
    const totals = await totalsOf(task);
    const bars = totals.map(([category, amount], row) => {
      const label = category.replace(/[<&]/g, (mark) => `&#${mark.charCodeAt(0)};`);
      const bar = `<rect x="190" y="${row * 30 + 8}" width="${
        300 * amount / (totals[0][1] || 1)
      }" height="20" fill="teal"/>`;
      return `<text x="8" y="${row * 30 + 24}">${label}: ${amount.toFixed(2)}</text>${bar}`;
    });
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="500" height="${bars.length * 30 + 8}">${
      bars.join("")
    }</svg>`;
    return [{ text: `Drew ${bars.length} bars.` }, new File([svg], "chart.svg", { type: "image/svg+xml" })];
  },
});

const APPROVAL = { type: "object", properties: { approved: { type: "boolean" } }, required: ["approved"] };
const BILLS = ["€1,200.00 for the rent", "€86.40 for electricity"];

const pay = defineSkill({
  name: "pay",
  description: "Pays the open bills, with made-up money, once a person has approved each",
  async run(task) {
    const lines: string[] = [];
    for (const bill of BILLS) {
      const answer = await task.question(bill, `Pay ${bill}?`, { schema: APPROVAL, from: "person" });
      lines.push(`${Object(answer).approved ? "Paid" : "Did not pay"} ${bill}.`);
    }
    return lines.join("\n");
  },
});

const CARD = {
  type: "object",
  properties: {
    name: { type: "string", title: "Name on the card", minLength: 2 },
    limit: { type: "integer", title: "Monthly limit in euros", minimum: 50, maximum: 5000 },
    kind: { type: "string", title: "Kind", enum: ["virtual", "plastic"] },
    abroad: { type: "boolean", title: "Works abroad" },
  },
  required: ["name", "limit", "kind"],
};

const card = defineSkill({
  name: "card",
  description: "Orders a company card, once a person has filled in its form",
  async run(task) {
    const answer = await task.question("card", "What card would you like?", { schema: CARD, from: "person" });
    const { name, limit, kind, abroad } = Object(answer);
    return `Ordered a ${kind} card for ${name}, with €${limit} a month${abroad ? ", which works abroad" : ""}.`;
  },
});

/** The options with which a toolkit reaches the agents. */
export async function demoAgents(database: string): Promise<{ agents: string[]; fetch: Fetch }> {
  const agents = Object.entries({ Ledger: [total, audit], Studio: [chart], Bank: [pay, card] });
  const handlers = new Map<string, Handler>(
    await Promise.all(agents.map(async ([name, skills]) => {
      const handler = createHandler(await createToolkit({ skills }), {
        a2a: { name, defaultSkill: skills[0].name },
        store: sqliteStore(database, { namespace: name }),
      });
      return [`https://${name.toLowerCase()}.example`, handler] as const;
    })),
  );
  return {
    agents: [...handlers.keys()],
    fetch: (url, init) => handlers.get(new URL(url).origin)!(new Request(url, init)),
  };
}
