// What the model client's tests share: a toolkit of plain functions, and both ways of running in every style.
import { assertEquals, assertRejects } from "@std/assert";
import { createClient } from "../../src/model/create_client.ts";
import { ModelError } from "../../src/model/errors.ts";
import { fakeModel } from "./fake_model.ts";

export const STYLES = ["openai", "anthropic", "responses"];

export function toolkitOf(functions) {
  const inputSchema = { type: "object", properties: { a: { type: "number" } } };
  return {
    tools: () => Object.keys(functions).map((name) => ({ name, description: `Does ${name}`, inputSchema })),
    async execute(name, args, ctx) {
      const result = await functions[name](args, ctx);
      return typeof result === "string" ? { output: result, isError: false } : result;
    },
  };
}

export function scripted(script, { rules, ...options } = {}) {
  const model = fakeModel(script, { rules });
  return { client: createClient(model.options(options)), requests: model.requests, refused: model.refused };
}

export async function streamed(client, prompt, options) {
  return (await Array.fromAsync(client.stream(prompt, options))).at(-1).result;
}

/** Registers a test for each style and for both `run` and `stream`. It gets a `scripted` that gives `ask` too. */
export function testEveryWay(name, test) {
  for (const style of STYLES) {
    for (const way of ["run", "stream"]) {
      const setUp = (script, options) => {
        const { client, requests } = scripted(script, { style, ...options });
        const ask = (prompt, options) =>
          way === "run" ? client.run(prompt, options) : streamed(client, prompt, options);
        return { ask, requests };
      };
      const fn = () => test(setUp, style);
      Deno.test({ name: `${name} (${style}, ${way})`, sanitizeOps: true, sanitizeResources: true, fn });
    }
  }
}

export async function fails(promise, code, includes) {
  const error = await assertRejects(() => promise, ModelError, includes);
  assertEquals(error.code, code);
  return error;
}
