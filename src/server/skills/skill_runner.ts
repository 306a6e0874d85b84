// Gives each turn to its skill's code or to the model, once its input and any answer are checked.
import { hopsIn, withOnwardBaggage } from "../../http/baggage.ts";
import type { Message } from "../../protocol/message.ts";
import { loadBeforeSkill } from "../../toolkit/late_loading.ts";
import { invalidSkill } from "../skill_types.ts";
import { TaskError } from "../turn/task_error.ts";
import type { Turn } from "../turn/turn.ts";
import type { Ending } from "../turn/writer.ts";
import { runCodeSkill } from "./code_skill.ts";
import { isAskedAgain } from "./history.ts";
import { runModel } from "./model_skill.ts";
import { checkTurn, MustAsk } from "./questions.ts";
import { SkillRun } from "./skill_run.ts";

/** Runs a turn's skill and says how the turn ends. Never fails: whatever a skill does, it ends its own task only. */
export function runSkill(turn: Turn): Ending | Promise<Ending> {
  const { toolkit, limits, report } = turn.server;
  const { baggage } = turn.request;
  if (hopsIn(baggage) > limits.hops) return tooManyHops(limits.hops);
  const run = new SkillRun(turn);
  const untraced = (): Ending | Promise<Ending> => withOnwardBaggage(baggage, () => dispatch(run));
  const begin = (): Ending | Promise<Ending> => turn.trace ? turn.trace.activate(untraced) : untraced();
  try {
    const loading = loadBeforeSkill(toolkit)?.catch(report);
    const ending = loading?.then(() => turn.ending ?? begin()) ?? begin();
    return ending instanceof Promise || run.opening ? finish(run, ending) : ending;
  } catch (error) {
    return finish(run, Promise.reject(error));
  }
}

/** The reason is for the calling agent's model, which would otherwise try again or ask the next agent. */
function tooManyHops(limit: number): Ending {
  const problem = `This request has passed through more than ${limit} agents (limits.hops), and may be in a loop.`;
  return { state: "rejected", said: `${problem} Do not pass it to any agent again: answer it yourself.` };
}

/** Waits for the skill, and stores its conversation however it ends. */
async function finish(run: SkillRun, running: Ending | Promise<Ending>): Promise<Ending> {
  const { server, turn } = run;
  try {
    try {
      const ending = await running;
      run.close();
      return ending;
    } finally {
      if (run.opening) await (await run.opening).save();
    }
  } catch (error) {
    if (error instanceof MustAsk) {
      run.close();
      return { state: error.state, said: error.said };
    }
    if (error instanceof TaskError) return { state: "failed", said: error.message };
    // A skill whose signal has aborted is expected to throw, so that error is not reported.
    if (!turn.isOver) server.report(error, turn.taskId);
    return { state: "failed", said: "The agent failed with an internal error" };
  }
}

function dispatch(run: SkillRun): Ending | Promise<Ending> {
  const { server: { skillCatalog, options: { client } }, turn, skill } = run;
  const name = turn.skillName;
  const needsCheck = run.messages.length > 1 || !!run.types.input;
  if (skill && "run" in skill) {
    return needsCheck ? check(run).then(() => runCodeSkill(skill, run)) : runCodeSkill(skill, run);
  }
  if (client && (skill || (name === undefined && skillCatalog.all.length))) {
    // Without an ending, the model chose a skill that takes over.
    return check(run).then(() => runModel(client, skill, run)).then((ending) => ending ?? dispatch(run));
  }
  if (skill) return { state: "failed", said: `The agent has no model for skill "${name}"` };
  turn.setSkillName(undefined);
  return { state: "rejected", said: skillCatalog.refusal(name) };
}

async function check(run: SkillRun): Promise<void> {
  run.checked = await checkTurn(run.turn.taskId, run.messages, run.types.input, (question) => replay(run, question));
}

/** A question's schema is made by the turn that first asked it, so that turn runs once more, if the skill allows it. */
async function replay({ server, turn, skill, messages }: SkillRun, question: Message): Promise<void> {
  if (!skill?.retry || !("run" in skill)) {
    const problem = "its question's schema may check more than JSON Schema can, and this process did not make it; " +
      'set "retry: true" if its turns are safe to run twice, or ask with a JSON Schema and check the rest in "run"';
    return server.report(invalidSkill(String(turn.skillName), problem), turn.taskId);
  }
  let end = messages.indexOf(question);
  while (isAskedAgain(messages, end)) end -= 2;
  try {
    await dispatch(new SkillRun(turn, messages.slice(0, end)));
  } catch (error) {
    // An earlier question must not be asked in place of the open one.
    if (!(error instanceof MustAsk && error.state === "input-required")) throw error;
  }
}
