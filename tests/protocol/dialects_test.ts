import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { writeRequest } from "../../src/protocol/dialects/calling/request.ts";
import { eventOf } from "../../src/protocol/dialects/calling/response.ts";
import { readEvent, readPart, readPushConfig, readState } from "../../src/protocol/dialects/read.ts";
import { dialectOf } from "../../src/protocol/dialects/serving/dialect.ts";
import { models, viaJson } from "./models.ts";

const check = (model, rule) => fc.assert(fc.property(model, rule), { seed: 3, numRuns: 150 });

for (const dialect of ["1.0", "0.3"]) {
  const writer = dialectOf(dialect);
  Deno.test(`an event or a webhook written in ${dialect} and read back loses nothing`, async () => {
    const { event, pushConfig } = models(dialect);
    await check(event, (value) => assertEquals(readEvent(viaJson(writer.event(value))), value));
    await check(pushConfig, (value) => assertEquals(readPushConfig(viaJson(writer.pushConfig(value))), value));
  });
}

const WIRES = [
  ["1.0", "JSONRPC", "1.0"],
  ["1.0", "HTTP+JSON", "1.0"],
  ["0.3", "JSONRPC", "0.3"],
  ["0.3", "HTTP+JSON", "0.3 HTTP+JSON"],
  ["toolnexus", "JSONRPC", "toolnexus"],
];

for (const [dialect, binding, carries] of WIRES) {
  Deno.test(`a message sent in ${dialect} over ${binding} and read back loses nothing that it can carry`, async () => {
    const wire = { dialect, binding };
    await check(models(carries).message, (message) => {
      const call = { op: "send", params: { message, blocking: false } };
      const body = JSON.parse(writeRequest(wire, call, new URL("https://desk.example")).body);
      assertEquals(eventOf(wire, body.params ?? body), { type: "message", message });
    });
  });
}

Deno.test("a state is read in every spelling, and an unknown one as unknown", () => {
  const spellings = ["TASK_STATE_CANCELLED", "input_required", "TASK_STATE_AUTH_REQUIRED", "paused", null];
  assertEquals(spellings.map(readState), ["canceled", "input-required", "auth-required", "unknown", "unknown"]);
});

Deno.test("a part is told by its content, whatever placeholders stand beside it", () => {
  assertEquals(readPart({ text: "", filename: "" }), { text: "" });
  assertEquals(readPart({ data: null }), { data: null });
  assertEquals(readPart({ text: null, data: null, raw: null, url: "u" }), { url: "u" });
  assertEquals(readPart({ kind: "file", data: null, file: { bytes: "AA==" } }), { raw: "AA==" });
  assertEquals(readPart({ kind: "data", text: "", data: { total: 7 } }), { data: { total: 7 } });
  assertEquals(readPart({ kind: "file", text: "", file: { bytes: "", uri: "u" } }), { url: "u" });
  assertEquals(readPart({ text: "", raw: "", url: "", data: null }), { text: "" });
  assertEquals(readPart({ raw: "" }), { raw: "" });
});
