import { settlesWithin } from "../../lib/notifier.ts";
import type { Client } from "../../model/client.ts";
import type { Message } from "../../protocol/message.ts";
import { isWaiting } from "../../protocol/task.ts";
import { forgetSchemas } from "../answer_schemas.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { invalidSkill } from "../skill_types.ts";
import { runCodeSkill } from "./code_skill.ts";
import { runModel } from "./model_skill.ts";
import { peerRetrier } from "./peers.ts";
import { requestIn } from "./questions.ts";
import { SkillCall } from "./skill_call.ts";
import { TaskError } from "./task_error.ts";
import { SignInNeeded } from "./tool_calls.ts";
import type { Ending, Turn } from "./turn.ts";
import { checkTurn } from "./typed_turn.ts";

/** How long a turn waits for peers that were down, so that it can use their tools if they are back. */
const PEER_WAIT_MS = 1000;

/** Runs a turn's skill and says how the turn ends. Never rejects: whatever a skill does, it ends its own task only. */
export type RunSkill = (turn: Turn, runtime: RequestContext | undefined) => Promise<Ending>;

export function skillRunner(server: ServerContext): RunSkill {
  const retryPeers = peerRetrier(server.toolkit, server.report);
  return async (turn, runtime) => {
    const call = new SkillCall(server, turn);
    let ending: Ending;
    try {
      const retry = retryPeers();
      if (retry) {
        runtime?.waitUntil?.(retry);
        await settlesWithin(retry, PEER_WAIT_MS);
      }
      ending = await dispatch(server, call);
      call.answer.close();
    } catch (error) {
      ending = failure(server, turn, error);
    }
    try {
      await call.saveConversation();
    } catch (error) {
      ending = failure(server, turn, error);
    }
    if (!isWaiting(ending.state)) forgetSchemas(turn.taskId);
    return ending;
  };
}

/** Gives the call to the skill's code or to the model, once its input and any answer are checked. Or refuses it. */
async function dispatch(server: ServerContext, call: SkillCall): Promise<Ending> {
  const { skillCatalog, options: { client } } = server;
  const name = call.turn.skillName;
  const skill = skillCatalog.get(name);
  if (skill && !("run" in skill) && !client) {
    return { state: "failed", said: `The agent has no model for skill "${name}"` };
  }
  const leavesChoice = name === undefined && skillCatalog.all.length > 0;
  if (!skill && !(client && leavesChoice)) {
    call.turn.setSkillName(undefined);
    return { state: "rejected", said: skillCatalog.refusal(name) };
  }

  const again = (call.types.input || call.turn.history.length > 1) && await check(call);
  if (again) return again;
  if (skill && "run" in skill) return await runCodeSkill(skill, call);
  // Without an ending, the model chose a skill that takes over.
  return await runModel(client as Client, skill, call) ?? await dispatch(server, call);
}

/** Gives the call its checked input and answer, or gives the ending that asks for them. */
async function check(call: SkillCall): Promise<Ending | undefined> {
  const checked = await checkTurn(call.turn, call.types.input, (question) => remakeSchema(call, question));
  if ("again" in checked) return checked.again;
  call.checked = checked;
}

/** A question's schema is made by the turn that asks it, so that turn runs once more, if the skill allows it. */
async function remakeSchema({ server, turn, skill }: SkillCall, question: Message): Promise<void> {
  if (skill?.retry && "run" in skill) {
    const call = new SkillCall(server, askingTurn(turn, question));
    if (!await check(call)) await runCodeSkill(skill, call);
  } else {
    const problem = "its question's schema may check more than JSON Schema can, and this process did not make it; " +
      'set "retry: true" if its turns are safe to run twice, or ask with a JSON Schema and check the rest in "run"';
    server.report(invalidSkill(String(turn.skillName), problem), turn.taskId);
  }
}

/** The turn as it was before it first asked the question. Its caller has seen its output, so that goes nowhere. */
function askingTurn(turn: Turn, question: Message): Turn {
  let end = turn.history.indexOf(question);
  while (requestIn(turn.history[end - 2])?.id === requestIn(question)?.id) end -= 2;
  const ignore = (): void => {};
  const past: Partial<Turn> = {
    history: turn.history.slice(0, end),
    isRerun: true,
    progress: ignore,
    writeArtifact: ignore,
    closeArtifact: ignore,
    countBytes: ignore,
    expectEnding: ignore,
  };
  const get = (_turn: Turn, key: keyof Turn): unknown => {
    const member = past[key] ?? turn[key];
    return typeof member === "function" ? member.bind(turn) : member;
  };
  return new Proxy(turn, { get });
}

function failure(server: ServerContext, turn: Turn, error: unknown): Ending {
  if (error instanceof SignInNeeded) return error.ending;
  if (error instanceof TaskError) return { state: "failed", said: error.message };
  // A skill whose signal has aborted is expected to throw, so that error is not reported.
  if (!turn.isOver) server.report(error, turn.taskId);
  return { state: "failed", said: "The agent failed with an internal error" };
}
