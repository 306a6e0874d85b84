// When its model dies in mid-answer, VoltAgent completes the task, and says so only in the task's metadata.
import type { Convention } from "../convention.ts";

export const voltAgent: Convention = {
  hasFailed: ({ finishReason }) => finishReason === "error",
  readReason: ({ finishReason }) => finishReason === "error" ? "its model failed before the answer ended" : undefined,
};
