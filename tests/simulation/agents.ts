// The two agents: a shop, and the bank that it calls. `work` and `step` write what they really do in the world's ledger.
import { TaskError } from "../../mod.ts";
import { tokenExchange } from "../../src/auth/mod.ts";
import { sleep } from "./determinism.ts";
import { LEASE_MS } from "./faults.ts";
import { tokenOf } from "./services.ts";

/** Credentials that need nothing but the caller's id. */
export const byCaller = (agent) => ({ caller }) => caller && { authorization: `Bearer ${tokenOf(caller.id, agent)}` };

/** Credentials that need the caller's own token, which no store keeps. */
function byExchange(fetch) {
  const client = { tokenUrl: "https://id.example/token", clientId: "shop", clientSecret: "the-shop's-secret" };
  return tokenExchange({ ...client, agents: { bank: { audience: "bank" } }, fetch });
}

const APPROVAL = { type: "object", properties: { code: { type: "string" } }, required: ["code"] };

const skill = (name, run, retry = true) => ({ name, description: name, retry, run });

export function bank({ step }) {
  return {
    skills: [
      skill("charge", async function* (task) {
        yield "Charged ";
        yield await step(task, "charge", 700);
      }),
      skill("approve", async (task) => {
        await step(task, "hold", 10);
        if (!task.answer) return task.ask("Pay?", { schema: APPROVAL, from: "person" });
        return `Paid ${await step(task, "pay", 700)} with ${task.answer.code}`;
      }),
      skill("wait", async (task) => {
        task.progress("Waiting");
        await new Promise((resolve) => task.signal.addEventListener("abort", resolve));
        task.signal.throwIfAborted();
      }),
    ],
  };
}

export function shop({ step, work, fetch, exchangesTokens }) {
  const delegating = (tool) =>
    async function* (task) {
      yield `Reserved ${await step(task, "reserve", 10)}. `;
      let result;
      // A call that breaks may be made again, and then goes on with the same remote task.
      for (let tries = 0; tries < 3; tries++) {
        result = await task.call(tool, { task: "One book" }, { key: "payment" });
        if (!result.metadata?.code) break;
        await sleep(3_000);
      }
      if (result.metadata?.question) return yield task.relay(result);
      if (result.isError) throw new TaskError(result.output);
      yield `${result.output}. `;
      yield `Shipped ${await step(task, "ship", 10)}.`;
    };
  return {
    mcpConfig: { agents: { bank: { card: "https://bank.example" } } },
    credentials: exchangesTokens ? byExchange(fetch) : byCaller("bank"),
    skills: [
      skill("steps", async function* (task) {
        yield `Reserved ${await step(task, "reserve", 700)}. `;
        task.progress("Packing");
        yield `Shipped ${await step(task, "ship", 10)}.`;
      }),
      skill("slow", async function* (task) {
        yield `Reserved ${await step(task, "reserve", 10)}. `;
        await sleep(LEASE_MS + 1_000);
        yield `Shipped ${await step(task, "ship", 10)}.`;
      }),
      skill("plain", async function* (task) {
        yield "Printed ";
        yield await work(task, "print", 700);
      }, false),
      skill("bills", async function* (task) {
        yield `Reserved ${await step(task, "reserve", 10)}. `;
        for (const bill of ["gas", "rent"]) {
          const { code } = await task.question(bill, `Pay the ${bill}?`, { schema: APPROVAL, from: "person" });
          yield `Paid ${await step(task, bill, 10)} with ${code}. `;
        }
      }),
      { name: "model", description: "model", retry: true, content: "Ask the bank." },
      skill("call", delegating("bank_charge")),
      skill("approval", delegating("bank_approve")),
      skill("cancel", delegating("bank_wait")),
    ],
  };
}
