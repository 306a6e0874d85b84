import { assertEquals, assertRejects } from "@std/assert";
import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { exactLines } from "../../src/platform/mcp_stdio.ts";

const byteByByte = (lines) => Readable.from([...Buffer.from(lines)].map((byte) => Buffer.of(byte)));

Deno.test("MCP's lines keep a 64-bit id and every letter, wherever they are cut", async () => {
  const lines = exactLines(100, byteByByte('not "JSON\n{"Tromsø":9007199254740993}\r\n'));
  assertEquals(await text(lines), 'not "JSON\n{"Tromsø":"9007199254740993"}\r\n');
});

Deno.test("a line with no end is not held past the limit", async () => {
  await assertRejects(() => text(exactLines(10, byteByByte("x".repeat(20)))), Error, "larger than 10 bytes");
});
