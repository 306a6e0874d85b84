import { assert } from "@std/assert";

Deno.test("the size of parsed JSON is close to the heap that it holds, whatever its shape", async () => {
  const code = `
    import process from "node:process";
    import { sizeOf } from "${import.meta.resolve("../../src/lib/size.ts")}";
    const heap = () => (gc(), process.memoryUsage().heapUsed);
    const items = [
      () => "{}", () => "[[0]]", (n) => n + 0.5, (n) => '"s' + n + '"', (n) => '"' + "語".repeat(50) + n + '"',
      (n) => '{"id":' + n + ',"name":"row number ' + n + '"}', (n) => '{"key' + n + '":0}', () => '{"34":0}',
    ];
    const texts = items.map((item) => "[" + Array.from({ length: 20000 }, (_, n) => item(n)) + "]");
    texts.forEach((text) => /x/.test(text));
    const kept = [];
    console.log(JSON.stringify(texts.map((text) => {
      const before = heap();
      kept.push(JSON.parse(text));
      return (heap() - before) / sizeOf(kept.at(-1));
    })));`;
  const args = ["eval", "--no-config", "--v8-flags=--expose-gc", code];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args }).output();
  const ratios = JSON.parse(new TextDecoder().decode(stdout));
  assert(ratios.every((ratio) => ratio > 0.3 && ratio < 1.5), String(ratios));
});
