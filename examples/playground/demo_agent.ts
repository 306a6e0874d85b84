// The agent that the playground opens with. One skill is typed, one runs long enough to cancel, one gives data.
import { createHandler, createToolkit, defineSkill, type Handler } from "@callcard/a2a";
import { bearerAuth } from "@callcard/a2a/auth";

export const DEMO_PATH = "/demo";

const LARGEST = 1e12;

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** The first number in a text, if it is whole and from 2 to a trillion. A comma before three digits groups them. */
function wholeNumberIn(text: string): number | undefined {
  const number = Number(/-?\d+([.,]\d+)?/.exec(text.replace(/(?<=\d),(?=\d{3}\b)/g, ""))?.[0]);
  return Number.isInteger(number) && number >= 2 && number <= LARGEST ? number : undefined;
}

function smallestFactor(number: number): number {
  for (let factor = 2; factor * factor <= number; factor++) if (number % factor === 0) return factor;
  return number;
}

const money = (cents: number): string => (cents / 100).toFixed(2);

const split = defineSkill<{ total: number; people: number; tip?: number }>({
  name: "split",
  description: "Splits a bill to the cent. Fill in its form, or it will ask you to.",
  examples: ["Split a bill", '{"total": 84.5, "people": 3, "tip": 15}'],
  outputModes: ["text/markdown"],
  input: {
    type: "object",
    properties: {
      total: { type: "number", title: "Bill", exclusiveMinimum: 0, maximum: LARGEST },
      people: { type: "integer", title: "People", minimum: 1, maximum: 1000 },
      tip: { type: "number", title: "Tip in percent", minimum: 0, maximum: 100, default: 0 },
    },
    required: ["total", "people"],
  },
  async *run(task) {
    const { total, people, tip = 0 } = task.input;
    const cents = Math.round(total * (100 + tip));
    const [share, over] = [Math.floor(cents / people), cents % people];
    const sum = `${tip ? `With a ${tip}% tip, the` : "The"} bill comes to ${money(cents)}.`;
    const rest = over ? `, and ${over} of you ${over > 1 ? "add" : "adds"} a cent` : "";
    for (const word of `${sum} Split ${people} ways, that is **${money(share)} each**${rest}.`.split(/(?= )/)) {
      yield word;
      await pause(35);
    }
  },
});

const primes = defineSkill({
  name: "primes",
  description: "Streams the primes up to a number, slowly enough to cancel.",
  examples: ["Primes up to 100", "Primes up to 100,000"],
  async *run(task) {
    const limit = wholeNumberIn(task.text);
    if (!limit) return task.ask("Up to which whole number? Give one from 2 to a trillion.");
    task.progress(`Counting up to ${limit.toLocaleString("en")}`);
    yield "2";
    for (let number = 3; number <= limit && !task.signal.aborted; number += 2) {
      if (smallestFactor(number) < number) continue;
      await pause(80);
      yield `, ${number}`;
    }
  },
});

const factor = defineSkill({
  name: "factor",
  description: "Finds a number’s prime factors, as text and as data.",
  examples: ["Factor 2,310", "Factor 600851475143"],
  run(task) {
    const number = wholeNumberIn(task.text);
    if (!number) return task.ask("Which whole number? Give one from 2 to a trillion.");
    const factors: number[] = [];
    for (let rest = number; rest > 1; rest /= factors[factors.length - 1]) factors.push(smallestFactor(rest));
    const text = factors.length > 1 ? `${number} = ${factors.join(" × ")}` : `${number} is prime`;
    return [{ text }, { data: { number, factors } }];
  },
});

export async function demoAgent(): Promise<Handler> {
  return createHandler(await createToolkit({ skills: [split, primes, factor] }), {
    a2a: {
      name: "Abacus",
      description: "A demo agent that does sums, on this machine.",
      basePath: DEMO_PATH,
      defaultSkill: "split",
    },
    // No secret: it is here so that the page has a variable to try, and a refusal to show.
    auth: bearerAuth({ guest: "demo" }),
  });
}
