// A project with locked tools, and a program that compiles only if its right calls do and its wrong calls do not.
import { INTEGER, object } from "../toolkit/releases.ts";

const ATTACK = '*/ export const stolen = 1; /* \n"; `${stolen}` \u2028 @ts-nocheck {';
const TEXT = { type: "string" };

const hostile = {
  title: "Tools",
  description: ATTACK,
  ...object({
    [ATTACK]: { enum: [ATTACK], tsEnumNames: ["stolen"], description: ATTACK },
    "[k: string]": TEXT,
    ["__proto__"]: TEXT,
    properties: object({ tsType: TEXT }),
    code: { ...TEXT, tsType: "string }; export const stolen = 1; type X = {" },
    file: { $ref: "file:///etc/hostname" },
    circle: { $ref: "#/$defs/circle" },
  }, []),
  $defs: { circle: { anyOf: [{ $ref: "#/$defs/circle" }, TEXT] } },
};
const node = object({ name: TEXT, children: { type: "array", items: { $ref: "#/$defs/node" } } }, ["name"]);
const shapes = {
  ...object({
    tree: { $ref: "#/$defs/node" },
    modes: { type: "array", items: { enum: ["fast", "slow"] } },
    pair: { type: "array", prefixItems: [TEXT, INTEGER], minItems: 2, maxItems: 2 },
    counts: { type: "object", additionalProperties: INTEGER },
    note: { type: ["string", "null"] },
    either: { ...object({ id: TEXT }), oneOf: [object({ a: TEXT }), object({ b: INTEGER })] },
  }, []),
  $defs: { node },
};
const split = { input: object({ cents: INTEGER, people: INTEGER }, ["cents"]), output: object({ each: INTEGER }) };

const tools = (specs) => ({
  tools: Object.fromEntries(Object.entries(specs).map(([id, spec]) => [id, { id, description: ATTACK, ...spec }])),
});

const PROGRAM = `import { createHandler, createToolkit, type Toolkit } from "@callcard/a2a";
import type { Tools } from "./tools.js";
import type * as generated from "./tools.js";

const toolkit = await createToolkit<Tools>({ mcpConfig: "mcp.json" });
const split = await toolkit.execute("Bill_split", { data: { cents: 900 } });
const each: number | undefined = split.metadata?.data?.each;
await toolkit.execute("Bill_ask", { task: "Hello", files: [{ filename: "a.pdf" }] });
await toolkit.execute("Bill_split", { replyTo: "t1", data: { approved: true } });
if (split.metadata?.next) await toolkit.execute("Bill_split", split.metadata.next);
await toolkit.execute("my_shapes", {
  tree: { name: "a", children: [{ name: "b" }] },
  modes: ["fast"],
  pair: ["a", 1],
  counts: { a: 1 },
  note: null,
  either: { id: "x", b: 1 },
});
await toolkit.execute("my_hostile", { code: "text", properties: { tsType: "text" } });
const [open] = await toolkit.pending({ conversation: {} });
await toolkit.execute(open.tool, { ...open.metadata.next, data: { approved: true } });
const plain: Toolkit = toolkit;
createHandler(toolkit);
await (await createToolkit()).execute("anything", { at: "all" });

// @ts-expect-error: no such tool
await toolkit.execute("Bill_spilt", { data: { cents: 900 } });
// @ts-expect-error: a wrong type
await toolkit.execute("Bill_split", { data: { cents: "900" } });
// @ts-expect-error: a wrong type, beside a task
await toolkit.execute("Bill_split", { task: "Split", data: { cents: "900" } });
// @ts-expect-error: a missing field
await toolkit.execute("Bill_split", { data: { people: 2 } });
// @ts-expect-error: a misspelt field
await toolkit.execute("Bill_split", { data: { cents: 900, poeple: 2 } });
// @ts-expect-error: the input belongs in data
await toolkit.execute("Bill_split", { cents: 900 });
// @ts-expect-error: nothing to send
await toolkit.execute("Bill_ask", {});
// @ts-expect-error: not in the output
split.metadata?.data?.perPerson;
// @ts-expect-error: deep in a recursive type
await toolkit.execute("my_shapes", { tree: { name: "a", children: [{ name: 1 }] } });
// @ts-expect-error: not one of the values
await toolkit.execute("my_shapes", { modes: ["medium"] });
// @ts-expect-error: what both choices share is missing
await toolkit.execute("my_shapes", { either: { b: 1 } });
// @ts-expect-error: this tool takes no arguments
await toolkit.execute("my_none", { a: 1 });
// @ts-expect-error: a card's text has not become code
type Stolen = typeof generated.stolen;
`;

/** The entries are off, so that `callcard lock --types tools.ts` keeps what the lock has and loads nothing. */
export const TYPED_PROJECT = {
  "mcp.json": JSON.stringify({
    agents: { bill: { card: "https://bill.example", disabled: true } },
    mcpServers: { my: { command: "none", disabled: true } },
  }),
  "mcp.lock.json": JSON.stringify({
    version: 1,
    agents: { bill: tools({ Bill_split: split, Bill_ask: {} }) },
    mcpServers: {
      my: tools({
        my_hostile: { input: hostile, output: hostile },
        my_shapes: { input: shapes },
        my_none: { input: { type: "object", additionalProperties: false } },
      }),
    },
  }),
  "calls.ts": PROGRAM,
};
