import { assertEquals, assertThrows } from "@std/assert";
import { parseJson, tryParse } from "../../src/lib/json.ts";

Deno.test("a whole number that JavaScript would change is read as its digits", () => {
  for (const digits of ["9007199254740993", "-9007199254740993", "9223372036854775808", `1${"0".repeat(400)}`]) {
    assertEquals(parseJson(digits), digits);
    assertEquals(tryParse(`{"a\\\\":[${digits}, true,${digits}.0]}`), { "a\\": [digits, true, digits] });
  }
});

Deno.test("every other number, and digits in a string, are read as JSON.parse reads them", () => {
  const numbers = "9007199254740992,100000000000000000000,0.12345678901234567891,12345678901234567891e-5,-0,1e400";
  const text = `[${numbers},"9007199254740993","\\" 9007199254740993 \\"",{"9007199254740993":12345678901234567.5}]`;
  assertEquals(parseJson(text), JSON.parse(text));
});

Deno.test("quoting a number does not make JSON of what is not", () => {
  for (const text of ["{9007199254740993:1}", "[09007199254740993]"]) assertThrows(() => parseJson(text), SyntaxError);
});

Deno.test("a number or a string of megabytes is read", () => {
  const digits = "9".repeat(8e6);
  const lines = "\n".repeat(1e6);
  assertEquals(parseJson(`[${JSON.stringify(lines)},${digits},0.${digits}]`), [lines, digits, 1]);
});
