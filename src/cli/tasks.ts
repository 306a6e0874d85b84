// Tasks as the agent holds them, for debugging. `call` prints only the answer.
import { isAnswerPart } from "../client/answer/conventions.ts";
import { connect, type Connection } from "../client/calls/connect.ts";
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../lib/json.ts";
import { clip } from "../lib/quote.ts";
import type { TaskEvent } from "../protocol/event.ts";
import type { Part } from "../protocol/message.ts";
import type { Artifact, Task, TaskState } from "../protocol/task.ts";
import { choiceOf, CommandError, countOf, isUrl, suggestion, UsageError } from "./arguments.ts";
import { Printer, shownParts } from "./call/printer.ts";
import { chooseAgent } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { oneLine, type Output, stateStyle } from "./terminal.ts";

const STATES: TaskState[] = [
  "submitted",
  "working",
  "input-required",
  "auth-required",
  "completed",
  "failed",
  "canceled",
  "rejected",
];
const DEFAULT_LIMIT = 20;
const MAX_PAGE_SIZE = 100;

/** What a Callcard agent tells an admin about a task. */
function adminFields({ metadata }: Task): JsonObject {
  return isObject(metadata?.callcard) ? metadata.callcard : {};
}

const COLUMNS: [heading: string, cell: (task: Task) => string | undefined][] = [
  ["TASK", ({ id }) => id],
  ["STATE", ({ status }) => status.state],
  ["UPDATED", ({ status }) => status.timestamp?.replace(/\.\d+/, "")],
  ["OWNER", (task) => textOf(adminFields(task).owner)],
  ["SKILL", (task) => textOf(adminFields(task).skill)],
  ["REQUEST", ({ history }) => clip(oneLine(shownParts(history?.find(({ role }) => role === "user")?.parts)), 40)],
  ["STATUS", ({ status }) => clip(oneLine(shownParts(status.message?.parts)), 60)],
];

/** A column that would be empty is left out. */
function printTable(cli: Cli, tasks: Task[]): void {
  const columns = COLUMNS
    .map(([heading, cell]) => [heading, ...tasks.map((task) => clip(oneLine(cell(task) ?? ""), 200))])
    .filter(([, ...cells]) => cells.some(Boolean));
  const widths = columns.map((cells) => cells.reduce((width, cell) => Math.max(width, cell.length), 0));
  for (let row = 0; row <= tasks.length; row++) {
    const line = columns.map((cells, index) => cells[row].padEnd(widths[index])).join("  ");
    cli.stdout.line(line.trimEnd(), row === 0 ? "dim" : undefined);
  }
}

function printTask(stdout: Output, task: Task): void {
  const { id, contextId, status, history = [], artifacts = [] } = task;
  const { owner, skill, traceId, remoteTasks } = adminFields(task);
  stdout.write("Task ", [oneLine(id), "bold"], " ", [status.state, stateStyle(status.state)], "\n");
  const admin = { owner: textOf(owner), skill: textOf(skill), trace: textOf(traceId) };
  stdout.facts({ context: contextId, updated: status.timestamp, ...admin });
  for (const { tool, agent, taskId, state } of listOf(remoteTasks).filter(isObject)) {
    stdout.facts({ remote: textsOf([tool, textOf(agent) && `(${agent})`, "task", taskId, state]).join(" ") });
  }
  for (const { messageId, role, parts } of history) {
    if (!messageId || messageId !== status.message?.messageId) stdout.row(role, shownParts(parts));
  }
  for (const { parts } of artifacts) stdout.row("artifact", shownParts(parts));
  stdout.row("status", shownParts(status.message?.parts));
}

/** Gives a watched task's artifacts to the printer of `call`, which shows each piece once. */
function answerPrinter(cli: Cli): { add(artifact: Artifact, append?: boolean): void; pause(): Promise<void> } {
  const printer = new Printer(cli, undefined, "live");
  const artifacts = new Map<string, Part[]>();
  let openId: string | undefined;
  return {
    add({ artifactId, parts: all }, append) {
      const parts = all.filter(isAnswerPart);
      const kept = append && artifacts.get(artifactId) || [];
      for (const part of parts) kept.push(part);
      artifacts.set(artifactId, kept);
      if (append && artifactId === openId) return printer.addText({ type: "text", text: textOfParts(parts) });
      const text = [...artifacts.values()].map(textOfParts).filter(Boolean).join("\n");
      printer.addText({ type: "text", text, replace: true });
      openId = [...artifacts.keys()].at(-1);
    },
    async pause() {
      if (openId === undefined) return;
      openId = undefined;
      await printer.endTurn({ output: "", isError: false, metadata: { parts: [...artifacts.values()].flat() } }, "a2a");
    },
  };
}

function textOfParts(parts: Part[]): string {
  return parts.map(({ text = "" }) => text).join("");
}

/** Gives the exit code. */
type TaskAction = (agent: Connection, cli: Cli, id: string) => Promise<number>;

const list: TaskAction = async (agent, cli) => {
  const limit = countOf(cli, "limit") ?? DEFAULT_LIMIT;
  const filter = { state: choiceOf(cli, "state", STATES), contextId: cli.get("context") };
  // The request is a task's first message, and the protocol can only shorten a history from its start.
  const historyLength = cli.has("json") ? 0 : undefined;
  if (agent.dialect !== "1.0") {
    const why = `only A2A 1.0 can, and this agent speaks ${agent.dialect}; "tasks get" reads one by its id`;
    throw new CommandError(`Cannot list tasks: ${why}`);
  }
  const tasks: Task[] = [];
  let page = { tasks, nextPageToken: "", totalSize: 0 };
  do {
    const pageToken = page.nextPageToken || undefined;
    page = await agent.listTasks({ ...filter, historyLength, pageSize: Math.min(limit, MAX_PAGE_SIZE), pageToken });
    tasks.push(...page.tasks.slice(0, limit - tasks.length));
  } while (page.nextPageToken && page.tasks.length > 0 && tasks.length < limit);

  if (cli.has("json")) cli.stdout.json(tasks);
  else if (tasks.length > 0) printTable(cli, tasks);
  if (tasks.length === 0) {
    const isAnonymous = agent.card.security.length === 0 && !filter.contextId;
    const hint = ". An agent that takes no credentials may list only one conversation's: give --context ID. To list " +
      "all those of your own, start \"serve\" with --token-env TOKEN, and add -H 'Authorization: Bearer ${TOKEN}' here";
    cli.stderr.line(`The agent lists no tasks${isAnonymous ? hint : ""}`, "dim");
  }
  if (page.totalSize > tasks.length || (page.nextPageToken && tasks.length === limit)) {
    const total = page.totalSize > tasks.length ? ` of ${page.totalSize}` : "";
    cli.stderr.line(`These are the latest ${tasks.length}${total}; for more, raise --limit`, "dim");
  }
  return 0;
};

const get: TaskAction = async (agent, cli, id) => {
  const task = await agent.getTask(id);
  if (cli.has("json")) cli.stdout.json(task);
  else printTask(cli.stdout, task);
  return 0;
};

const cancel: TaskAction = async (agent, cli, id) => {
  const task = await agent.cancel(id);
  const { state } = task.status;
  const outcome = state === "canceled" ? "is canceled" : `was asked to cancel, and is ${state}`;
  if (cli.has("json")) cli.stdout.json(task);
  else cli.stdout.line(oneLine(`Task ${id} ${outcome}`));
  return state === "canceled" ? 0 : 1;
};

/** Leaving does not cancel the task. */
const watch: TaskAction = async (agent, cli, id) => {
  const signal = AbortSignal.any([interruption(cli), cli.stdout.closed]);
  const answer = answerPrinter(cli);
  async function print(event: TaskEvent): Promise<void> {
    if (event.type === "artifact") return answer.add(event.artifact, event.append);
    await answer.pause();
    if (event.type === "message") return cli.stdout.row(event.message.role, shownParts(event.message.parts));
    if (event.type === "task") {
      printTask(cli.stdout, { ...event.task, artifacts: [] });
      return event.task.artifacts?.forEach((artifact) => answer.add(artifact));
    }
    const { state, message } = event.status;
    const said = shownParts(message?.parts).trimEnd();
    cli.stdout.labelled(said ? `${state}: ` : state, said, stateStyle(state));
  }
  let state: TaskState | undefined;
  try {
    for await (const event of agent.subscribe(id, { signal, timeout: Infinity })) {
      if (cli.has("json")) cli.stdout.json(event, 0);
      else await print(event);
      if (event.type === "task") state = event.task.status.state;
      if (event.type === "status") state = event.status.state;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    if (cli.stdout.closed.aborted) return 0;
    cli.stderr.line("Stopped watching. The task is not canceled", "dim");
  }
  await answer.pause();
  return state === "completed" ? 0 : 1;
};

const ACTIONS = new Map(Object.entries({ list, get, cancel, watch }));

export async function run(cli: Cli): Promise<number> {
  const [name = "", ...words] = cli.positionals;
  const action = ACTIONS.get(name);
  if (!action) {
    throw new UsageError(`"tasks" takes an action first; ${suggestion(name, [...ACTIONS.keys()], "actions")}`);
  }
  const id = action === list ? "" : words.pop();
  if (id === undefined || isUrl(id)) throw new UsageError(`Give the task's id: tasks ${name} [AGENT] TASK`);
  if (words.length > 1) throw new UsageError(`Unexpected argument ${JSON.stringify(words[1])}`);
  const stray = ["state", "context", "limit"].find(cli.has);
  if (stray && action !== list) throw new UsageError(`--${stray} goes with "tasks list"`);

  const { agent, options } = await chooseAgent(cli, words[0]);
  return await action(await connect(agent, options), cli, id);
}
