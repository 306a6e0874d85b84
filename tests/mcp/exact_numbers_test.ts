import { assertEquals, assertThrows } from "@std/assert";
import { quoteLongNumbers } from "../../src/lib/json.ts";
import { exactLines, exactResult } from "../../src/mcp/exact_lines.ts";
import { connected } from "./connections.ts";

const RESULTS = {
  "initialize": '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
  "tools/list": '{"tools":[{"name":"find","inputSchema":{"type":"object","maxProperties":9223372036854775807}}]}',
  "tools/call": '{"content":[],"structuredContent":{"id":9007199254740993}}',
};

for (const type of ["application/json", "text/event-stream"]) {
  Deno.test(`a 64-bit id in a result keeps its digits, and a schema's bound stays a number (${type})`, async () => {
    function fetch(_url, { body }) {
      const { id, method } = JSON.parse(body ?? "{}");
      if (!RESULTS[method]) return new Response(null, { status: method?.startsWith("notifications/") ? 202 : 405 });
      const message = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${RESULTS[method]}}`;
      const text = type === "application/json" ? message : `data: ${message}\n\n`;
      return new Response(text, { headers: { "content-type": type } });
    }
    await using srv = await connected({ type: "http", url: "https://tools.example/mcp" }, { fetch });
    assertEquals((await srv.call("find")).metadata.data, { id: "9007199254740993" });
    assertEquals(typeof srv.tools[0].inputSchema.maxProperties, "number");
  });
}

Deno.test("a child's line keeps its digits and characters wherever a chunk ends", () => {
  const line = (id) => `{"result":{"structuredContent":{"é":${id}}}}\r\n`;
  const bytes = new TextEncoder().encode(line("9007199254740993"));
  for (let at = 0; at < bytes.length; at++) {
    assertEquals(
      [bytes.slice(0, at), bytes.slice(at)].map(exactLines({ exact: exactResult, maxBytes: 100 })).join(""),
      line('"9007199254740993"'),
    );
  }
});

const byteByByte = (text, linesOf) =>
  [...new TextEncoder().encode(text)].map((byte) => linesOf(Uint8Array.of(byte))).join("");

Deno.test("a client's lines keep a 64-bit id and every letter, wherever they are cut", () => {
  const lines = byteByByte(
    'not "JSON\n{"Tromsø":9007199254740993}\r\n',
    exactLines({ exact: quoteLongNumbers, maxBytes: 100 }),
  );
  assertEquals(lines, 'not "JSON\n{"Tromsø":"9007199254740993"}\r\n');
});

Deno.test("a line with no end is not held past the limit", () => {
  assertThrows(
    () => byteByByte("x".repeat(20), exactLines({ maxBytes: 10, tooLarge: () => new RangeError() })),
    RangeError,
  );
});
