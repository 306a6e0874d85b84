// Tasks as the agent holds them, for debugging. `call` prints only the answer.
import { isObject, type JsonObject, listOf, textOf } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import type { Part } from "../../protocol/message.ts";
import type { Task, TaskState } from "../../protocol/task.ts";
import { render } from "../../client/answer/render.ts";
import { oneLine } from "../printable.ts";
import { printRow, stdout, type TextStyle } from "../terminal.ts";

function styleOf(state: TaskState): TextStyle {
  if (state === "completed") return "green";
  return state === "failed" || state === "rejected" ? "red" : "yellow";
}

/** What a Callcard agent tells an admin about a task. */
function adminFields({ metadata }: Task): JsonObject {
  return isObject(metadata?.callcard) ? metadata.callcard : {};
}

function summary(parts: Part[] | undefined): string {
  return clip(oneLine(render(parts)), 60);
}

const COLUMNS: [heading: string, cell: (task: Task) => string | undefined][] = [
  ["TASK", ({ id }) => id],
  ["STATE", ({ status }) => status.state],
  ["UPDATED", ({ status }) => status.timestamp?.replace(/\.\d+/, "")],
  ["OWNER", (task) => textOf(adminFields(task).owner)],
  ["SKILL", (task) => textOf(adminFields(task).skill)],
  ["STATUS", ({ status }) => summary(status.message?.parts)],
];

/** A column that would be empty is left out. */
export function printTable(tasks: Task[]): void {
  const columns = COLUMNS
    .map(([heading, cell]) => [heading, ...tasks.map((task) => clip(oneLine(cell(task) ?? ""), 200))])
    .filter(([, ...cells]) => cells.some(Boolean));
  const widths = columns.map((cells) => cells.reduce((width, cell) => Math.max(width, cell.length), 0));
  for (let row = 0; row <= tasks.length; row++) {
    const line = columns.map((cells, index) => cells[row].padEnd(widths[index])).join("  ");
    stdout.line(line.trimEnd(), row === 0 ? "dim" : undefined);
  }
}

function row(label: string, text: string | undefined): void {
  if (text?.trim()) printRow(label, text.trimEnd());
}

export function printTask(task: Task): void {
  const { id, contextId, status, history = [], artifacts = [] } = task;
  const { owner, skill, traceId, remoteTasks } = adminFields(task);
  stdout.write("Task ", [oneLine(id), "bold"], " ", [status.state, styleOf(status.state)], "\n");
  const facts = { context: contextId, updated: status.timestamp, owner, skill, trace: traceId };
  for (const [label, value] of Object.entries(facts)) row(label, oneLine(textOf(value) ?? ""));
  for (const { tool, agent, taskId, state } of listOf(remoteTasks).filter(isObject)) {
    row("remote", oneLine([tool, textOf(agent) && `(${agent})`, "task", taskId, state].filter(textOf).join(" ")));
  }
  for (const { messageId, role, parts } of history) {
    if (!messageId || messageId !== status.message?.messageId) row(role, render(parts));
  }
  for (const { parts } of artifacts) row("artifact", render(parts));
  row("status", render(status.message?.parts));
}

/** Prints the text of an artifact as it arrives, and anything else on a line of its own. */
export function printEvent(event: TaskEvent): void {
  if (event.type === "artifact") {
    const { parts } = event.artifact;
    const isText = parts.every((part) => part.text !== undefined);
    if (!event.append || !isText) stdout.endLine();
    stdout.write(render(parts));
    if (!isText) stdout.endLine();
    return;
  }
  stdout.endLine();
  if (event.type === "task") return printTask(event.task);
  if (event.type === "message") return row(event.message.role, render(event.message.parts));
  const { state, message } = event.status;
  const said = render(message?.parts).trimEnd();
  stdout.labelled(said ? `${state}: ` : state, said, styleOf(state));
}
