import type { Client, RunEvent, RunOptions } from "./client.ts";
import { runLoop } from "./loop.ts";
import { type ClientOptions, type ClientSettings, settingsOf } from "./options.ts";

function streamRun(prompt: string, options: RunOptions, settings: ClientSettings): AsyncIterableIterator<RunEvent> {
  const controller = new AbortController();
  let consumerLeft = false;

  async function* generate(): AsyncGenerator<RunEvent, void> {
    const { signal } = options;
    const abort = (): void => controller.abort(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    try {
      const result = yield* runLoop(prompt, { ...options, stream: true, signal: controller.signal }, settings);
      yield { type: "done", result };
    } catch (error) {
      if (!consumerLeft) throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  const events = generate();
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => events.next(),
    // Aborts first, since a generator's `return` waits for a pending `next`, which may wait on a tool for minutes.
    return() {
      consumerLeft = true;
      controller.abort();
      return events.return();
    },
  };
}

/**
 * Makes a client that runs a model's tool loop over an OpenAI-style or Anthropic-style API.
 *
 * @example
 * ```ts
 * import { createClient } from "@callcard/a2a";
 *
 * const client = createClient({
 *   baseUrl: "https://api.openai.com/v1",
 *   style: "openai",
 *   model: "gpt-x",
 *   // Stands in for the provider. For a real one, leave it out and set `apiKey: "${OPENAI_API_KEY}"`.
 *   fetch: () => Promise.resolve(Response.json({ choices: [{ message: { content: "Sunny" } }] })),
 * });
 * const { text } = await client.run("How is the weather?");
 * console.log(text); // Sunny
 * ```
 */
export function createClient(options: ClientOptions): Client {
  const settings = settingsOf(options);
  return {
    async run(prompt, runOptions = {}) {
      const signal = runOptions.signal ?? new AbortController().signal;
      const events = runLoop(prompt, { ...runOptions, stream: false, signal }, settings);
      let step = await events.next();
      while (!step.done) step = await events.next();
      return step.value;
    },
    stream: (prompt, runOptions = {}) => streamRun(prompt, runOptions, settings),
  };
}
