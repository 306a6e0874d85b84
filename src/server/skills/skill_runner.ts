import { settlesWithin } from "../../base/notifier.ts";
import type { Client } from "../../llm/client.ts";
import { isWaiting } from "../../protocol/task.ts";
import { forgetSchemas } from "../answer_schemas.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { runCodeSkill } from "./code_skill.ts";
import { runModel } from "./model_skill.ts";
import { peerRetrier } from "./peers.ts";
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

  if (call.types.input || call.turn.history.length > 1) {
    const checked = await checkTurn(call);
    if ("again" in checked) return checked.again;
    call.checked = checked;
  }
  if (skill && "run" in skill) return await runCodeSkill(skill, call);
  // Without an ending, the model chose a skill that takes over.
  return await runModel(client as Client, skill, call) ?? await dispatch(server, call);
}

function failure(server: ServerContext, turn: Turn, error: unknown): Ending {
  if (error instanceof SignInNeeded) return error.ending;
  if (error instanceof TaskError) return { state: "failed", said: error.message };
  // A skill whose signal has aborted is expected to throw, so that error is not reported.
  if (!turn.isOver) server.report(error, turn.taskId);
  return { state: "failed", said: "The agent failed with an internal error" };
}
