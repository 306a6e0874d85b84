import { assertEquals } from "@std/assert";
import { withoutSecrets } from "../../examples/playground/app/network/without_secrets.ts";

const SECRET = "QWE/RTY+QWE123";
const eventOf = (text) => `data: {"id": 10.50, "text": ${JSON.stringify(text)}}\n\n`;

Deno.test("a secret is hidden wherever it is cut, and whatever comes between its chunks", () => {
  const cuts = [[...SECRET], ...[...SECRET].map((_, at) => [SECRET.slice(0, at), SECRET.slice(at)])];
  for (const chunks of cuts) {
    const texts = chunks.with(0, `see ${chunks[0]}`).flatMap((chunk) => [chunk, "working"]);
    const shown = withoutSecrets(texts.map(eventOf).join(""), [SECRET]);
    assertEquals(shown.match(/"text": "[^"]*[A-Z\d/+]/g), null, shown);
    assertEquals(shown.split(eventOf("working")).length - 1, chunks.length);
  }
});

Deno.test("a secret is hidden when it is escaped, and text that has none keeps its bytes", () => {
  assertEquals(withoutSecrets('{"a":"QWE\\/RTY\\u002BQWE123"}', [SECRET]), '{"a":"[hidden]"}');
  const text = '{"a":"caf\\u00e9 Q", "b" : "WE"}\nTraceback "';
  assertEquals(withoutSecrets(text, [SECRET]), text);
});
