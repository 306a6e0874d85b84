// Replaces all that differs between two runs of one program: time, random numbers and work on other threads.
import FakeTimers from "@sinonjs/fake-timers";
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers";

const realImmediate = setImmediate;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives numbers in [0, 1) from a linear congruential generator, whose high bits are random enough for this. */
export function seededRandom(seed) {
  let state = createHash("sha256").update(String(seed)).digest().readUInt32BE();
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Gives the function that undoes it. */
function replace(object, name, value) {
  const own = Object.getOwnPropertyDescriptor(object, name);
  Object.defineProperty(object, name, { value, configurable: true, writable: true });
  return () => own ? Object.defineProperty(object, name, own) : delete object[name];
}

/** Runs `work` on a clock that jumps to the next timer whenever nothing else is left to do. Rejects after `limitMs`. */
export async function deterministically(seed, limitMs, work) {
  const random = seededRandom(seed);
  const digit = () => Math.floor(random() * 16).toString(16);
  const toFake = ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"];
  const clock = FakeTimers.install({ now: Date.UTC(2030, 0), toFake });
  const deadline = clock.now + limitMs;
  const outcome = Promise.withResolvers();
  const onUnhandled = (event) => {
    event.preventDefault();
    outcome.reject(event.reason);
  };
  addEventListener("unhandledrejection", onUnhandled);
  const undo = [
    () => clock.uninstall(),
    () => removeEventListener("unhandledrejection", onUnhandled),
    replace(Math, "random", random),
    replace(crypto, "randomUUID", () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit)),
    // The real one answers from another thread, by when the clock would have jumped.
    replace(crypto.subtle, "digest", (name, data) => {
      return Promise.resolve(new Uint8Array(createHash(name.replace("-", "")).update(data).digest()).buffer);
    }),
    replace(globalThis, "fetch", (url) => outcome.reject(new Error(`A request to ${url} left the simulation`))),
  ];
  let isOver = false;
  const end = () => isOver = true;
  outcome.promise.then(end, end);
  try {
    work().then(outcome.resolve, outcome.reject);
    while (true) {
      await new Promise(realImmediate);
      if (isOver) return await outcome.promise;
      if (!clock.countTimers() || clock.now > deadline) throw new Error("Stuck: the story never ends");
      clock.next();
    }
  } finally {
    for (const restore of undo) restore();
  }
}
