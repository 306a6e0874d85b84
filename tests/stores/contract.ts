// What every store must do. It uses no runtime's own API and no assertion library, so it also runs inside workerd.
// Each case is `{ name, run(open) }`, where `open()` gives an empty store; the caller closes it afterwards.
import { advance, chunk, hearing, next, record, stamp, status } from "./records.ts";

export const contract = [];

function rule(name, check) {
  contract.push({ name, run: async (open) => await check(await open()) });
}

function same(actual, expected) {
  const sorted = (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1))
      : value;
  const [got, wanted] = [actual, expected].map((value) => String(JSON.stringify(value, sorted)));
  if (got !== wanted) throw new Error(`Expected ${wanted.slice(0, 1000)}\n but got ${got.slice(0, 1000)}`);
}

async function listed(store, query) {
  const { tasks, total } = await store.list({ owner: "ann", limit: 100, ...query });
  return [tasks.map((task) => task.id), total];
}

const ODD = [
  ...[
    "a",
    "A",
    "a ",
    "a\0",
    "a\0b",
    "a\0c",
    "\0",
    "\ud800",
    "\ud801",
    "\udc00",
    "\ufffd",
    "\uffff",
    "😀",
    "é",
    "e\u0301",
  ],
  ...["a\n", "~", "~d800", " 0000", "%", "_", "?", "$1", "\\", '"', "'; --", "__proto__", "1", "01", "1.0", "1:a"],
];

/** Text that does not compress, which would let it into an index. */
function noise(length) {
  let seed = 1;
  return Array.from({ length }, () => String.fromCharCode(33 + (seed = seed * 48271 % 2147483647) % 90)).join("");
}

rule("a created task is read back whole, and an unknown id is a miss", async (store) => {
  const full = record("t", { dueAt: 1_900_000_000_123, notes: { lease: "x", hooks: [{ tries: 2 }], none: null } });
  full.task.metadata = JSON.parse('{"__proto__":{"a":1},"big":1e300}');
  full.task.artifacts = [{ artifactId: "a", parts: [{ text: "one" }, { text: "two" }, { data: [null] }] }];
  same(await store.create(full), undefined);
  await store.create(record("bare"));
  same(await store.get("t"), full);
  same(await store.get("bare"), record("bare"));
  same(await store.get("other"), undefined);
});

rule("an update takes effect only on the version before it", async (store) => {
  for (const state of ["working", "completed"]) {
    const first = record(state);
    await store.create(first);
    const second = await advance(store, first, [chunk("kept")]);
    const updates = [chunk("lost"), status(state)];
    for (const version of [1, 2, 4]) same(await store.update(next(second, updates, { version }), updates), false);
    same(await store.get(state), second);
  }
});

rule("an update of an unknown task stores nothing", async (store) => {
  same(await store.update(next(record("t")), []), false);
  same(await store.update(record("t"), []), false);
  same(await store.get("t"), undefined);
});

rule("of racing updates exactly one wins", async (store) => {
  let current = record("t");
  await store.create(current);
  for (const states of [["working"], ["working", "input-required"], ["working"], ["completed", "canceled"]]) {
    const racers = Array.from({ length: 8 }, (_, n) => [chunk(`${n}`), status(states[n % states.length], n)]);
    const won = await Promise.all(racers.map((updates) => store.update(next(current, updates), updates)));
    same(won.filter(Boolean).length, 1);
    current = next(current, racers[won.indexOf(true)]);
    same(await store.get("t"), current);
  }
});

rule("a streaming task is read and listed with its chunks joined, turn after turn", async (store) => {
  let current = record("t", { state: "submitted" });
  await store.create(current);
  const replaced = { ...chunk("anew"), append: false };
  const turn = [[status("working")], [chunk("a"), chunk("b")], [], [chunk("x", "aside"), status("working", 2)]];
  const steps = [...turn, ...Array(10).fill([chunk("c")]), [status("input-required", 3)], ...turn, [replaced]];
  for (const updates of [...steps, [chunk("!"), status("completed", 9)], []]) {
    current = await advance(store, current, updates, { notes: { step: current.version } });
    same(await store.get("t"), current);
    same((await store.list({ owner: "ann", limit: 1 })).tasks, [current.task]);
  }
  same(current.task.artifacts.map(({ parts }) => parts), [[{ text: "anew!" }], [{ text: "xx" }]]);
});

rule("a change that the updates do not describe is kept when either state is not working", async (store) => {
  let current = record("t");
  await store.create(current);
  for (const state of ["input-required", "input-required", "working", "completed"]) {
    const updates = [status(state)];
    current = next(current, updates);
    current.task.history = [...current.task.history, { messageId: state, role: "agent", parts: [{ text: state }] }];
    same(await store.update(current, updates), true);
    same(await store.get("t"), current);
  }
});

rule("an update may change the owner, the notes and the due time", async (store) => {
  const first = record("t", { dueAt: 5 });
  await store.create(first);
  const second = await advance(store, first, [], { owner: "bob", notes: { a: 1 }, dueAt: undefined });
  same(await store.get("t"), second);
  same([await listed(store), await listed(store, { owner: "bob" })], [[[], 0], [["t"], 1]]);
});

rule("a held claim stores nothing and names its holder", async (store) => {
  const claim = { key: "k", until: Date.now() + 600_000 };
  const first = record("first");
  same(await store.create(first, claim), undefined);
  await advance(store, first, [status("completed")]);
  same(await store.create(record("second"), claim), "first");
  same(await store.get("second"), undefined);
  same(await store.create(record("third"), { ...claim, key: "other" }), undefined);
});

rule("of racing creates with one claim exactly one is stored, also when an earlier claim has lapsed", async (store) => {
  await store.create(record("old", { owner: "bob" }), { key: "lapsed", until: Date.now() - 1 });
  for (const key of ["fresh", "lapsed"]) {
    const ids = Array.from({ length: 8 }, (_, n) => `${key}${n}`);
    const claim = { key, until: Date.now() + 600_000 };
    const holders = await Promise.all(ids.map((id) => store.create(record(id, { contextId: key }), claim)));
    const winner = ids[holders.indexOf(undefined)];
    same(holders.filter((holder) => holder === winner).length, 7);
    same(await listed(store, { contextId: key }), [[winner], 1]);
  }
  same((await store.get("old")).version, 1);
});

rule("a list is newest first, filtered by owner, conversation, state and time", async (store) => {
  const a = record("a", { at: 1 });
  await store.create(a);
  await store.create(record("b", { at: 2, state: "completed" }));
  await store.create(record("c", { at: 3, state: "completed", contextId: "other" }));
  await store.create(record("d", { at: 4, owner: "" }));
  same(await listed(store), [["c", "b", "a"], 3]);
  same(await listed(store, { owner: "" }), [["d"], 1]);
  same(await listed(store, { contextId: "talk" }), [["b", "a"], 2]);
  same(await listed(store, { state: "completed" }), [["c", "b"], 2]);
  same(await listed(store, { state: "completed", contextId: "talk" }), [["b"], 1]);
  same(await listed(store, { since: stamp(2) }), [["c", "b"], 2]);
  same(await listed(store, { limit: 1 }), [["c"], 3]);
  same(await listed(store, { limit: 0 }), [[], 3]);
  await advance(store, a, [status("working", 5)]);
  same(await listed(store), [["a", "c", "b"], 3]);
});

rule("pages cover every task once, with ties broken by code unit, and each gives the whole total", async (store) => {
  const records = ODD.flatMap((id) => [record(id, { at: 1 }), record(`${id}-later`, { at: 2 })]);
  await Promise.all(records.map((each) => store.create(each)));
  const seen = [];
  let after;
  while (seen.length <= records.length) {
    const { tasks, total } = await store.list({ owner: "ann", limit: 7, after });
    same(total, records.length);
    if (!tasks.length) break;
    seen.push(...tasks.map((task) => task.id));
    after = { timestamp: tasks.at(-1).status.timestamp, id: tasks.at(-1).id };
  }
  same(seen, [...ODD.map((id) => `${id}-later`).sort().reverse(), ...[...ODD].sort().reverse()]);
});

rule("due tasks come earliest first, up to the limit, and leave when their time is moved or cleared", async (store) => {
  const [a, b] = [record("a", { dueAt: 30 }), record("b", { dueAt: 10, state: "completed" })];
  for (const each of [a, b, record("c", { dueAt: 20.5 }), record("d", { dueAt: 31 }), record("e")]) {
    await store.create(each);
  }
  same(await store.due(30, 10), ["b", "c", "a"]);
  same(await store.due(30, 2), ["b", "c"]);
  await advance(store, a, [], { dueAt: 99 });
  await advance(store, b, [], { dueAt: undefined });
  same(await store.due(50, 10), ["c", "d"]);
});

rule("a listener hears each stored update of its task once, with its updates, until it stops", async (store) => {
  const [first, other] = [record("t"), record("other")];
  await Promise.all([store.create(first), store.create(other)]);
  const [early, late] = [hearing(store, "t"), hearing(store, "t")];
  const steps = [[chunk("a")], [], [status("completed")]];
  let current = await advance(store, first, steps[0]);
  await early.until(({ version }) => version === 2);
  early.stop();
  early.stop();
  await advance(store, other, [chunk("elsewhere")]);
  same(await store.update(next(first), []), false);
  for (const updates of steps.slice(1)) current = await advance(store, current, updates);
  await late.until(({ version }) => version === 4);
  late.stop();
  same(late.versions(), steps.map((updates, n) => ({ version: n + 2, updates })));
  same(early.versions().length, 1);
});

rule("what a listener hears can already be read", async (store) => {
  const first = record("t");
  await store.create(first);
  let stop;
  const read = new Promise((resolve) => stop = store.watch("t", (version) => version && resolve(store.get("t"))));
  const second = await advance(store, first, [status("completed")]);
  same(await read, second);
  stop();
});

rule("a conversation is stored only on the version before it, and one racer wins", async (store) => {
  same(await store.putContext("k", { version: 2, value: {} }), false);
  same(await store.getContext("k"), undefined);
  for (const version of [1, 2]) {
    const won = await Promise.all([0, 1, 2, 3].map((n) => store.putContext("k", { version, value: { n } })));
    same(won.filter(Boolean).length, 1);
    for (const stale of [1, version + 2]) same(await store.putContext("k", { version: stale, value: {} }), false);
    same(await store.getContext("k"), { version, value: { n: won.indexOf(true) } });
  }
});

rule("any string is kept as it is and apart from those like it, as an id, owner, key or text", async (store) => {
  const long = noise(10_000);
  const names = [...ODD, "", `${long}\ud800`, `${long}\ud801`, long];
  const made = names.map((name, n) =>
    record(ODD[n] ?? `long${n}`, { owner: name, contextId: name, text: name, notes: { [name]: name }, dueAt: n })
  );
  const until = Date.now() + 600_000;
  for (const [n, name] of names.entries()) {
    same(await store.create(made[n], { key: name, until }), undefined);
    made[n] = await advance(store, made[n], [chunk(name)]);
    same(await store.putContext(name, { version: 1, value: { name } }), true);
  }
  for (const [n, name] of names.entries()) {
    const { id } = made[n].task;
    same(await store.get(id), made[n]);
    same(await listed(store, { owner: name, contextId: name }), [[id], 1]);
    same(await store.create(record("again"), { key: name, until }), id);
    same(await store.getContext(name), { version: 1, value: { name } });
  }
  same(await store.due(1000, 1000), made.map(({ task }) => task.id));
});

rule("a lookup by an odd or huge string is a clean miss", async (store) => {
  await store.create(record("t"));
  for (const odd of ["t\0", "t\ud800", "t".repeat(3_000_000)]) {
    same(await store.get(odd), undefined);
    same(await store.getContext(odd), undefined);
    for (const field of ["owner", "contextId", "since"]) same(await listed(store, { [field]: odd }), [[], 0]);
    same(await listed(store, { after: { timestamp: stamp(0), id: odd } }), [["t"], 1]);
    same(await listed(store, { after: { timestamp: odd, id: odd } }), [["t"], 1]);
    store.watch(odd, () => {})();
  }
});

rule("a character split between two chunks is whole again", async (store) => {
  const first = record("t");
  await store.create(first);
  await advance(store, await advance(store, first, [chunk("\ud83d")]), [chunk("\ude00")]);
  same((await store.get("t")).task.artifacts[0].parts, [{ text: "😀" }]);
});

rule("a task, a chunk, notes and a conversation of several megabytes are kept whole", async (store) => {
  const text = "語😀".repeat(400_000);
  const first = record("t", { text, notes: { text } });
  await store.create(first);
  const second = await advance(store, first, [chunk(text)]);
  same(await store.get("t"), second);
  const third = await advance(store, second, [status("completed")], { notes: {} });
  same(await store.get("t"), third);
  for (const [n, value] of [{ text }, { text: "short" }].entries()) {
    await store.putContext("k", { version: n + 1, value });
    same((await store.getContext("k")).value, value);
  }
});

rule(
  "an update that is hinted as an append is kept in any state, and one that compacts loses nothing",
  async (store) => {
    let current = record("t");
    await store.create(current);
    const steps = [[[chunk("a")]], [[chunk("b")], "compact"], [[chunk("c"), status("canceled", 2)], "append"]];
    for (const [updates, hint] of [...steps, [[], "append"], [[]]]) {
      current = next(current, updates, { notes: { step: current.version } });
      same(await store.update({ ...current, hint }, updates), true);
      same(await store.update({ ...current, hint }, updates), false);
      same({ ...await store.get("t"), hint: undefined }, current);
    }
    same(await listed(store, { state: "canceled" }), [["t"], 1]);
  },
);

rule("a read that starts from any earlier version gives the whole record", async (store) => {
  const versions = [record("t", { text: "x".repeat(20_000) })];
  await store.create(versions[0]);
  const turn = [[chunk("a")], [], [chunk("b"), status("working", 2)]];
  for (const updates of [...turn, [status("input-required", 3)], [status("working", 4)], ...turn]) {
    versions.push(await advance(store, versions.at(-1), updates, { notes: { step: versions.length } }));
    for (const known of versions) same(await store.get("t", known), versions.at(-1));
  }
  same(await store.get("other", record("other")), undefined);
});

rule("a list that needs less still has each task's current status, and its history if it needs that", async (store) => {
  const said = (text) => {
    const update = status("working", 5);
    return { ...update, status: { ...update.status, message: { messageId: "s", role: "agent", parts: [{ text }] } } };
  };
  const odd = ',\n\t"}';
  const steps = [[chunk(odd)], [said(odd)], [chunk("a")], [said("x".repeat(50_000))], [], [status("completed", 6)]];
  for (const [id, text] of [["short", odd], ["long", odd.repeat(20_000)], ["none"]]) {
    let current = record(id, { text, contextId: id });
    if (!text) delete current.task.history;
    current.task.metadata = { odd };
    await store.create(current);
    for (const updates of steps) {
      current = await advance(store, current, updates);
      for (const needs of ["status", "history"]) {
        const needed = ({ artifacts: _, history, ...task }) => needs === "history" ? { ...task, history } : task;
        const { tasks } = await store.list({ owner: "ann", contextId: id, limit: 1, needs });
        same(tasks.map(needed), [needed(current.task)]);
      }
    }
  }
});

rule("a list of all, if there is one, has every owner's tasks but those of owners that start with -", async (store) => {
  if (!store.listAll) return;
  const long = noise(1000);
  for (const [at, owner] of ["@ann", "", "-@ann", long, `-${long}`].entries()) {
    await store.create(record(`t${at}`, { at, owner, notes: { at }, contextId: at ? "talk" : "other" }));
  }
  const all = async (query) => {
    const { records, total } = await store.listAll({ limit: 10, ...query });
    return [records.map(({ task, owner, notes }) => [task.id, owner, notes.at]), total];
  };
  same(await all(), [[["t3", long, 3], ["t1", "", 1], ["t0", "@ann", 0]], 3]);
  same(await all({ contextId: "talk", needs: "status", after: { timestamp: stamp(3), id: "t3" } }), [
    [["t1", "", 1]],
    2,
  ]);
  same(await all({ state: "completed" }), [[], 0]);
});
