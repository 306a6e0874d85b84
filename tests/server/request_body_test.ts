import { assertEquals, assertRejects } from "@std/assert";
import { Buffers } from "../../src/server/buffers.ts";
import { readBody } from "../../src/server/http/request_body.ts";
import { resolveLimits } from "../../src/server/limits.ts";

const value = { text: 'Tromsø 語 😀 \\"[[[[{{{{\\', list: [[1], { deep: true }] };
const bytes = new TextEncoder().encode(JSON.stringify(value));

function inPiecesOf(size) {
  const pieces = [new Uint8Array()];
  for (let start = 0; start < bytes.length; start += size) pieces.push(bytes.subarray(start, start + size));
  return new Request("http://agent.test/", { method: "POST", body: ReadableStream.from(pieces) });
}

Deno.test("a body gives the same value and meets the same limits, wherever its pieces are cut", async () => {
  for (let size = 1; size <= bytes.length; size++) {
    const read = (requestBytes, jsonDepth) =>
      readBody(inPiecesOf(size), {
        limits: resolveLimits({ requestBytes, jsonDepth }),
        buffers: new Buffers(Infinity),
      });
    assertEquals(await read(bytes.length, 3), value);
    await assertRejects(() => read(bytes.length - 1, 3), Error, "limits.requestBytes");
    await assertRejects(() => read(bytes.length, 2), Error, "limits.jsonDepth");
  }
});
