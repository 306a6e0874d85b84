import { assertEquals, assertRejects } from "@std/assert";
import { cachedToken } from "../../src/http/token.ts";
import { bundle } from "../runtimes/bundle.ts";
import { startWorker } from "../runtimes/workerd.ts";

Deno.test("a hundred calls share one request for a token, and its failure, but not its caller's abort", async () => {
  const asked = [];
  const tokens = cachedToken(() => {
    const request = Promise.withResolvers();
    if (asked.push(request) > 2) request.resolve({ accessToken: "good" });
    return request.promise;
  });
  const hundred = () => Array.from({ length: 100 }, () => tokens(new AbortController().signal));

  const failing = Promise.allSettled(hundred());
  asked[0].reject("down");
  assertEquals(new Set((await failing).map(({ reason }) => reason)), new Set(["down"]));

  const first = new AbortController();
  const [aborted, others] = [tokens(first.signal), Promise.all(hundred())];
  first.abort();
  await assertRejects(() => aborted);
  assertEquals([new Set(await others), asked.length], [new Set(["Bearer good"]), 3]);
});

Deno.test("on workerd, a request that ends while it gets a token or keys harms no other, and the rest share one", async () => {
  await using worker = await startWorker(await bundle(import.meta.resolve("./shared_token_worker.ts")));
  const get = async (query = "") => await (await fetch(`${worker.url}/${query}`)).text();
  await get("?leave");
  assertEquals(await Promise.all([get(), get(), get(), get()]), Array(4).fill("Bearer token-2"));
});
