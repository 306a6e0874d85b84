import { assert, assertEquals } from "@std/assert";
import { answerTemplate, assemble, fieldsOf, readField } from "../../src/tool/fields.ts";
import { startDesk } from "./desk.ts";
import { assertFails, assertHas, assertPrints, folderFor, terminalTest } from "./kit.ts";

const REFUND = ["call", "Desk_refund", "--data", '{"order": "1042"}'];

Deno.test("What is typed becomes a value of the field's type, or is refused", () => {
  const cases = [
    [{ type: "string" }, " 007 ", "007"],
    [{ type: ["integer", "null"] }, "-12", -12],
    [{ type: "integer" }, "1.5", undefined],
    [{ type: "integer" }, "9007199254740993", undefined],
    [{ type: "number" }, "1,234", undefined],
    [{ type: "number" }, "0x10", undefined],
    [{ anyOf: [{ type: "number" }, { type: "null" }] }, ".5", 0.5],
    [{ type: "boolean", const: true }, "No", false],
    [{ type: "boolean" }, "yes, but later", undefined],
    [{ enum: ["Oslo", 2] }, "2", 2],
    [{ oneOf: [{ const: "a" }, { const: "b" }] }, "B", "b"],
    [{ enum: ["a"] }, "c", undefined],
    [{ type: "array", items: { type: "integer" } }, "1, 2", [1, 2]],
    [{ type: "array", items: { type: "integer" } }, "1, x", undefined],
    [{ type: "array", items: { type: "object" } }, '[{"a": 1}]', [{ a: 1 }]],
    [{ type: "string", pattern: "^(a+)+$" }, `${"a".repeat(60)}!`, `${"a".repeat(60)}!`],
  ];
  for (const [schema, text, value] of cases) assertEquals([text, readField(text, fieldsOf(schema)[0])], [text, value]);
});

Deno.test("A form follows references and nested objects, and stays small whatever the schema", () => {
  const to = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
  const ref = { $ref: "#/$defs/to" };
  const fields = fieldsOf({ $defs: { to }, properties: { to: ref, via: ref }, required: ["to"] });
  assertEquals(fields.map(({ path, isRequired }) => [path, isRequired]), [[["to", "city"], true], [["via"], false]]);
  assertEquals(assemble([[fields[0], "Oslo"], [fields[1], undefined]]), { to: { city: "Oslo" } });
  assertEquals(answerTemplate(fields), '{ "to": { "city": <STRING> } }');

  const names = Array.from({ length: 200 }, (_, index) => `f${index}`);
  const node = { properties: Object.fromEntries(names.map((name) => [name, { $ref: "#/node" }])), required: names };
  assertEquals(fieldsOf({ node, $ref: "#/node" }).map(({ path }) => path), [[]]);
  assertEquals(JSON.stringify(assemble([[{ path: ["__proto__", "a"] }, 1]])), '{"__proto__":{"a":1}}');
});

Deno.test("Away from a terminal, a person's question is answered only with --as-person", async () => {
  await using desk = await startDesk();
  await using folder = await folderFor(desk);
  assertHas((await folder.run(["tools"])).stdout, "Desk_refund (order, kind?)");
  assertFails(await folder.run(["call", "Desk_refund"]), 2, `--data '{ "order": <STRING> }'`);
  const asked = await folder.run(REFUND);
  assertEquals(asked.stdout, "Refund 1042?\n  approved (boolean): Pay it now\n  cents (integer, optional)\n");
  assertFails(asked, 1, "Only a person may answer", `--as-person --data '{ "approved": <true or false> }'`);
  const [, task, question] = /--reply-to (\S+) '?(--question=[^\s']+)/.exec(asked.stderr);

  const reply = ["call", "Desk_refund", "--reply-to", task, "--data", '{"approved": true}'];
  const refused = await folder.run([...reply, "--json"]);
  const { metadata, next } = JSON.parse(refused.stdout);
  assertEquals([refused.code, metadata.code, next.includes("--as-person")], [1, "PERSON_REQUIRED", false]);
  assertFails(await folder.run([...reply, "--as-person", "--question", "an-earlier-one"]), 1, "was not sent");
  assertEquals(desk.refunds, []);
  assertPrints(await folder.run([...reply, "--as-person", question]), "Settled\n");
  assertEquals(desk.refunds, [{ order: "1042", kind: "full", approved: true }]);
});

terminalTest("At a terminal, a typed skill and a typed question are asked field by field, as a person", async () => {
  await using desk = await startDesk();
  await using folder = await folderFor(desk);
  await using call = folder.atTerminal(["call", "Desk_refund"]);
  await call.answer(/order \(text\): /, "1042\r");
  await call.answer(/kind \(full\/part\) \[full\]: /, "PART\r");
  await call.answer(/Refund 1042\?[^]*Pay it now[^]*approved \(yes\/no\): /, "\r");
  await call.answer(/is required[^]*no\): /, "y\r");
  await call.answer(/cents \(whole number, optional\): /, "\r");
  const { code, stdout } = await call.done;
  assertEquals([code, desk.refunds], [0, [{ order: "1042", kind: "part", approved: true }]], stdout);
  assert(!stdout.includes("properties"), stdout);
});

terminalTest("What was typed before a person's question was shown does not answer it", async () => {
  await using desk = await startDesk();
  await using folder = await folderFor(desk);
  await using call = folder.atTerminal(REFUND);
  await call.type("y\r");
  await call.answer(/approved \(yes\/no\): /, "n\r");
  await call.answer(/cents.*: /, "5\r");
  assertEquals([(await call.done).code, desk.refunds], [0, [{
    order: "1042",
    kind: "full",
    approved: false,
    cents: 5,
  }]]);
});

terminalTest(
  "At a terminal --reply-to counts as a person, and text for a typed question leads to its form",
  async () => {
    await using desk = await startDesk();
    await using folder = await folderFor(desk);
    const { taskId } = JSON.parse((await folder.run([...REFUND, "--json"])).stdout).metadata;
    await using call = folder.atTerminal(["call", "Desk_refund", `--reply-to=${taskId}`, "go ahead"]);
    await call.answer(/approved \(yes\/no\): /, "yes\r");
    await call.answer(/cents.*: /, "\r");
    assertEquals([(await call.done).code, desk.refunds.length], [0, 1]);
  },
);
