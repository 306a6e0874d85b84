import { assertEquals } from "@std/assert";
import { once } from "node:events";
import process from "node:process";
import { PassThrough } from "node:stream";
import { standardInput } from "../../src/platform/mcp_stdio.ts";

Deno.test("requests on standard input wait while 32 MiB of replies are unread, and none is lost", async () => {
  const [stdin, stdout, taken] = [new PassThrough(), new PassThrough(), []];
  globalThis.process = { stdin, stdout, getBuiltinModule: process.getBuiltinModule };
  const input = standardInput((chunk) => {
    taken.push(String(chunk));
    stdout.write(new Uint8Array(20 * 2 ** 20));
    return String(chunk);
  });
  globalThis.process = process;
  input.resume();
  for (const request of ["a", "b", "c"]) {
    await new Promise((resolve) => stdin.write(request, () => setTimeout(resolve)));
  }
  assertEquals(taken, ["a", "b"]);
  stdin.end();
  stdout.resume();
  await once(input, "end");
  assertEquals(taken, ["a", "b", "c"]);
});
