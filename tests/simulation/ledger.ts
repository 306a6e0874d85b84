import { assert, assertEquals } from "@std/assert";
import { sleep } from "./determinism.ts";

/** What skills have really done, whatever the stores say. Each user places one order, so does each thing once. */
export class Ledger {
  #runs = [];
  #schedule;

  constructor(schedule) {
    this.#schedule = schedule;
  }

  /** What the skills of one instance act with. Each run gives a receipt of its own. */
  of(instance) {
    const work = async (task, name, ms) => {
      await instance.running();
      const job = `${task.caller.id}'s ${name}`;
      const run = { job, instance, receipt: `${job} no. ${this.#runs.length}`, earlier: this.#runsOf(job) };
      run.followsFinished = run.earlier.some(({ isFinished }) => isFinished);
      this.#runs.push(run);
      const fault = this.#schedule.reach("work", `${instance.name} does ${run.receipt}`);
      fault.before?.(instance);
      await sleep(ms);
      fault.after?.(instance);
      await instance.running();
      return run.receipt;
    };
    const step = async (task, name, ms) => {
      const receipt = await task.step(name, () => work(task, name, ms));
      await instance.running();
      this.#runs.find((run) => run.receipt === receipt).isFinished = true;
      return receipt;
    };
    return { work, step };
  }

  /** The receipt that a user must be given: that of the run that was stored, or else of the only one. */
  receipt(user, name) {
    const runs = this.#runsOf(`${user}'s ${name}`);
    assert(runs.length, `Lost: ${user}'s ${name} was never done`);
    return (runs.find(({ isFinished }) => isFinished) ?? runs[0]).receipt;
  }

  count(user, name) {
    return this.#runsOf(`${user}'s ${name}`).length;
  }

  /** Only a step whose process was cut off in the middle of it may run again. */
  check() {
    for (const { job, earlier, followsFinished } of this.#runs) {
      assert(!followsFinished, `Twice: ${job} ran again after it had finished`);
      assert(earlier.every(({ instance }) => instance.wasCutOff), `Twice: ${job} ran again with no crash`);
      const finished = this.#runsOf(job).filter(({ isFinished }) => isFinished);
      assertEquals(finished.slice(1).length, 0, `Twice: two runs of ${job} were taken as its result`);
    }
  }

  #runsOf(job) {
    return this.#runs.filter((run) => run.job === job);
  }
}
