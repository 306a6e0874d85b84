import { assert, assertEquals } from "@std/assert";
import { isCallToolResult } from "@modelcontextprotocol/server";
import * as fc from "fast-check";
import { callResultOf, truncateResult } from "../../src/mcp/serving/result.ts";

const resultOf = (parts, output = "") => callResultOf({ output, isError: false, metadata: { parts } });
const blockOf = (part) => resultOf([part]).content[1];

Deno.test("a file becomes the kind of content that fits its type, in the base64 that MCP wants", () => {
  assertEquals(blockOf({ raw: "-_8", mediaType: "Image/PNG" }), { type: "image", data: "+/8=", mimeType: "image/png" });
  assertEquals(blockOf({ raw: "AAAA", mediaType: "audio/wav" }), {
    type: "audio",
    data: "AAAA",
    mimeType: "audio/wav",
  });
  assertEquals(blockOf({ raw: "AAAA", filename: "../a b" }).resource, {
    uri: "attachment:///1/..%2Fa%20b",
    mimeType: "application/octet-stream",
    blob: "AAAA",
  });
  assertEquals(blockOf({ raw: btoa("<svg/>"), mediaType: "image/svg+xml" }).resource.text, "<svg/>");
  assertEquals(blockOf({ raw: "/w==", mediaType: "text/plain; charset=latin1" }).resource.blob, "/w==");
  assertEquals(blockOf({ url: "data:image/png;base64,AAAA" }), { type: "image", data: "AAAA", mimeType: "image/png" });
  assertEquals(blockOf({ raw: "*", filename: "x" }).text, 'The file "x" was left out, since it is not valid base64');
});

Deno.test("data is structured content only when it is the whole answer", () => {
  const data = { total: 3 };
  assertEquals(resultOf([{ data }], '{"total":3}').structuredContent, data);
  assertEquals(resultOf([{ text: '{ "total": 3 }' }, { data }], '{ "total": 3 }').content.length, 1);
  assertEquals(resultOf([{ text: "Done" }, { data }], 'Done\n{"total":3}').structuredContent, undefined);
  assertEquals(resultOf([{ data: [1] }], "[1]").content[1].resource.text, "[1]");
});

Deno.test("any parts give a valid result that drops none of them", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "=", "/", "-", " ", "é", "\ud800") });
  const mediaType = fc.constantFrom(undefined, "image/png", "text/plain", "audio/", "");
  const part = fc.oneof(
    fc.record({ raw: text, filename: text, mediaType }),
    fc.record({ url: text, mediaType }),
    fc.record({ data: fc.jsonValue() }),
  );
  const holds = fc.property(fc.array(part), (parts) => {
    const result = resultOf(parts);
    assert(isCallToolResult(result));
    assertEquals(result.content.length, parts.length + 1);
  });
  await fc.assert(holds, { seed: 6, numRuns: 200 });
});

Deno.test("a result that does not fit loses its structured copy first, and else says that its text was cut", () => {
  const data = { text: "é".repeat(300) };
  const whole = resultOf([{ data }], JSON.stringify(data));
  assertEquals(truncateResult(whole, 2000), whole);
  assertEquals(truncateResult(whole, 1000), { content: whole.content, isError: false });
  const [cut, note] = truncateResult(whole, 600).content;
  assertEquals(cut.text, `${JSON.stringify(data).slice(0, 100)}…`);
  assert(note.text.includes("did not fit"));
});

Deno.test("an agent's inner tool traffic is not content", () => {
  const inner = { data: { name: "weather", response: { c: 4 } }, metadata: { adk_type: "function_response" } };
  assertEquals(resultOf([inner, { text: "4 C" }], "4 C").content, [{ type: "text", text: "4 C" }]);
  assertEquals(resultOf([inner, { data: { c: 4 } }], '{"c":4}').structuredContent, { c: 4 });
});
