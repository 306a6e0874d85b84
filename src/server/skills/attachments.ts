// The files that a task's caller has sent, which its calls can pass on by name.
import { isFile } from "../../protocol/file_content.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { throughOutage } from "../records/outage.ts";
import { isOwnedBy } from "../records/record.ts";
import type { SkillRun } from "./skill_run.ts";

export function attachmentsOf(messages: readonly Message[]): Part[] {
  return messages.flatMap(({ role, parts }) => role === "user" ? parts.filter(isFile) : []);
}

/** A conversation outlasts a process's cache of files, and the store still has the task that each was sent to. */
export function servedTaskOf({ server: { store, limits }, turn }: SkillRun): HostedContext["served"] {
  return {
    taskId: turn.taskId,
    async filesSentTo(taskId) {
      const record = await throughOutage(Date.now() + limits.leaseMs, () => store.get(taskId));
      return record && isOwnedBy(record, turn.owner) ? attachmentsOf(record.task.history ?? []) : [];
    },
  };
}
