// What can go wrong, and where. A point is a store's `read` or `write`, a `request`, or the `work` of a skill.
import { sleep } from "./determinism.ts";

/** The default of `limits.leaseMs`. */
export const LEASE_MS = 15_000;
const OUTAGE_MS = 2_000;

/**
 * `before` and `after` are called on either side of the point, with the instance that is at it. The network reads the
 * other keys. `unanswered` means that the operation takes effect, and its caller is told that it failed.
 */
export const FAULTS = {
  "crash-before": { at: ["write"], before: (instance) => instance.crash() },
  "crash-after": { at: ["write", "work"], after: (instance) => instance.crash() },
  "stop": { at: ["read", "write", "request", "work"], before: (instance) => void instance.stop() },
  // Others take its tasks over, and then it comes back believing that they are still its own.
  "stall": { at: ["write"], before: (instance) => instance.stall(LEASE_MS * 1.5) },
  "outage": { at: ["read", "write"], before: (instance) => instance.agent.database.failFor(OUTAGE_MS) },
  "write-unanswered": { at: ["write"], after: (instance) => instance.agent.database.failFor(OUTAGE_MS) },
  "request-lost": { at: ["request"], losesRequest: true },
  "response-lost": { at: ["request"], breaksAfterChunks: 0 },
  "response-cut": { at: ["request"], breaksAfterChunks: 2 },
  "response-late": { at: ["request"], after: () => sleep(5_000) },
};

/** A seed is a story, a number for all that is random, and faults with their points: `approval:1:stop@12,outage@40`. */
export function seedOf(story, number, faults) {
  return [story, number, faults.map(({ name, point }) => `${name}@${point}`)].join(":");
}

export function parseSeed(seed) {
  const [story, number, list] = seed.split(":");
  const faults = [...list.matchAll(/([\w-]+)@(\d+)/g)].map(([, name, point]) => ({ name, point: Number(point) }));
  return { story, number, faults };
}

/** Counts the points of one run, and gives each fault to the first point from its own on that it fits. */
export class Schedule {
  /** The kind of each point so far. */
  points = [];
  /** The names of the faults that have struck. */
  struck = [];
  trace = [];
  #waiting = [];
  #targets = /./;
  #start = Date.now();

  /** Starts counting points from here. Faults strike only those whose text fits `targets`. */
  begin(faults, targets = /./) {
    this.#targets = targets;
    this.#waiting = [...faults];
    this.points = [];
    this.trace = [];
  }

  note(text) {
    // The start of a task's id counts the tasks of this whole process, so only its end is the same in every run.
    const line = text.replace(/[0-9a-f-]{32}([0-9a-f]{4})/g, "$1");
    this.trace.push(`${String(Date.now() - this.#start).padStart(7)} ms  ${line}`);
  }

  /** Gives the fault that strikes here, or an empty one. */
  reach(kind, text) {
    if (!this.#targets.test(text)) kind = "spared";
    const here = this.points.push(kind) - 1;
    const place = this.#waiting.findIndex(({ name, point }) => point <= here && FAULTS[name].at.includes(kind));
    const name = place < 0 ? undefined : this.#waiting.splice(place, 1)[0].name;
    this.note(`@${here} ${text}${name ? `  <== ${name}` : ""}`);
    if (name) this.struck.push(name);
    return FAULTS[name] ?? {};
  }

  /** Ends the faults, and gives the points at which there could have been one. */
  end() {
    this.#waiting = [];
    return [...this.points];
  }
}
