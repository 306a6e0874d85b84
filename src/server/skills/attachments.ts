// The files that a served task's calls can pass on by name.
import { isFile } from "../../protocol/file_content.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { throughOutage } from "../records/outage.ts";
import { isOwnedBy } from "../records/record.ts";
import type { SkillRun } from "./skill_run.ts";

/** The files that a task's caller has sent. */
export function attachmentsOf(messages: readonly Message[]): Part[] {
  return messages.flatMap(({ role, parts }) => role === "user" ? parts.filter(isFile) : []);
}

/** A conversation outlasts a process's cache of files, but the store still has the messages and results that held them. */
export function servedTaskOf({ server: { store, limits }, turn, restoredParts }: SkillRun): HostedContext["served"] {
  return {
    taskId: turn.taskId,
    async filesSentTo(taskId) {
      if (taskId === turn.taskId) {
        const returned = restoredParts.flat().filter((part): part is Part => isFile(Object(part)));
        return [...attachmentsOf(turn.history), ...returned];
      }
      const record = await throughOutage(Date.now() + limits.leaseMs, () => store.get(taskId));
      return record && isOwnedBy(record, turn.owner) ? attachmentsOf(record.task.history ?? []) : [];
    },
  };
}
