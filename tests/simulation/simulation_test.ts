// Plays each story once for every fault at every point, and then with several faults at once.
// `SEED=… deno task test tests/simulation` repeats one run and prints its trace. `ROUNDS=20` searches further.
import { assert, assertEquals } from "@std/assert";
import { seededRandom } from "./determinism.ts";
import { FAULTS, seedOf } from "./faults.ts";
import { STORIES } from "./stories.ts";
import { simulate } from "./world.ts";

const SEED = Deno.env.get("SEED");
const ROUNDS = Number(Deno.env.get("ROUNDS") ?? 1);
const PAIRS = 20;

/** Every fault at every point that it fits. */
function faultsAt(points) {
  return points.flatMap((kind, point) =>
    Object.keys(FAULTS).filter((name) => FAULTS[name].at.includes(kind)).map((name) => ({ name, point }))
  );
}

async function explore(story, number) {
  const calm = await simulate(seedOf(story, number, []));
  if (calm.error) return [`SEED=${seedOf(story, number, [])} ${calm.error.message}`];
  const faults = faultsAt(calm.points);
  assert(calm.points.includes("write"), "The story has nothing to disturb");
  const random = seededRandom(number);
  const anyFault = () => faults[Math.floor(random() * faults.length)];
  // Two crashes leave a task the last of its three attempts.
  const pairs = Array.from({ length: PAIRS }, () => [anyFault(), anyFault()]);
  const failures = [];
  for (const plan of [...faults.map((fault) => [fault]), ...pairs]) {
    const seed = seedOf(story, number, plan);
    const { error, struck } = await simulate(seed);
    assert(struck.length, `SEED=${seed} met no fault`);
    if (error) failures.push(`SEED=${seed} ${String(error.message).replace(/\s+/g, " ")}`);
  }
  return failures;
}

if (SEED) {
  Deno.test(`the run ${SEED} keeps every promise`, async () => {
    const { trace, error } = await simulate(SEED);
    console.log(trace.join("\n"));
    if (error) throw error;
  });
} else {
  for (const [story, { title }] of Object.entries(STORIES)) {
    Deno.test(`${title}, whatever fails and whenever`, async () => {
      const failures = [];
      for (let number = 1; number <= ROUNDS; number++) failures.push(...await explore(story, number));
      assert(!failures.length, `${failures.length} runs failed:\n${failures.join("\n")}`);
    });
  }

  Deno.test("a seed repeats its run, and another number gives another", async () => {
    const traceOf = async (number) => (await simulate(`approval:${number}:crash-after@9,outage@30`)).trace;
    const first = await traceOf(1);
    assert((await traceOf(2)).join() !== first.join());
    assertEquals(await traceOf(1), first);
  });
}
