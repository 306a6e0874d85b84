import { ConfigError } from "../lib/errors.ts";
import { closest } from "../config/closest.ts";
import type { Task, TaskState } from "../protocol/task.ts";
import { connect } from "../client/calls/connect.ts";
import type { Connection } from "../client/calls/connection.ts";
import { choiceOf, type CommandLine, countOf, UsageError } from "./arguments.ts";
import { chooseAgent } from "./choose_agent.ts";
import { interruption } from "./interrupt.ts";
import { oneLine } from "./printable.ts";
import { printEvent, printTable, printTask } from "./tasks/print.ts";
import { stderr, stdout } from "./terminal.ts";
import { isUrl } from "./url.ts";

const STATES = [
  "submitted",
  "working",
  "input-required",
  "auth-required",
  "completed",
  "failed",
  "canceled",
  "rejected",
] as const;
const DEFAULT_LIMIT = 20;
const MAX_PAGE_SIZE = 100;

/** Gives the exit code. */
type TaskAction = (agent: Connection, args: CommandLine, id: string) => Promise<number>;

const list: TaskAction = async (agent, args) => {
  const limit = countOf(args, "limit") ?? DEFAULT_LIMIT;
  const filter = { state: choiceOf(args, "state", STATES), contextId: args.get("context"), historyLength: 0 };
  if (agent.dialect !== "1.0") {
    const why = `only A2A 1.0 can, and this agent speaks ${agent.dialect}; "tasks get" reads one by its id`;
    throw new ConfigError("UNSUPPORTED_OPERATION", `Cannot list tasks: ${why}`);
  }
  const tasks: Task[] = [];
  let page = { tasks, nextPageToken: "", totalSize: 0 };
  do {
    const pageToken = page.nextPageToken || undefined;
    page = await agent.listTasks({ ...filter, pageSize: Math.min(limit, MAX_PAGE_SIZE), pageToken });
    tasks.push(...page.tasks.slice(0, limit - tasks.length));
  } while (page.nextPageToken && page.tasks.length > 0 && tasks.length < limit);

  if (args.has("json")) stdout.json(tasks);
  else if (tasks.length > 0) printTable(tasks);
  if (tasks.length === 0) {
    const isAnonymous = agent.card.security.length === 0 && !filter.contextId;
    const hint = ". An agent that takes no credentials may list only one conversation's: give --context ID";
    stderr.line(`The agent lists no tasks${isAnonymous ? hint : ""}`, "dim");
  }
  if (page.totalSize > tasks.length || (page.nextPageToken && tasks.length === limit)) {
    const total = page.totalSize > tasks.length ? ` of ${page.totalSize}` : "";
    stderr.line(`These are the latest ${tasks.length}${total}; for more, raise --limit`, "dim");
  }
  return 0;
};

const get: TaskAction = async (agent, args, id) => {
  const task = await agent.getTask(id);
  if (args.has("json")) stdout.json(task);
  else printTask(task);
  return 0;
};

const cancel: TaskAction = async (agent, args, id) => {
  const task = await agent.cancel(id);
  const { state } = task.status;
  if (args.has("json")) stdout.json(task);
  else {stdout.line(
      oneLine(`Task ${id} ${state === "canceled" ? "is canceled" : `was asked to cancel, and is ${state}`}`),
    );}
  return state === "canceled" ? 0 : 1;
};

/** Leaving does not cancel the task. */
const watch: TaskAction = async (agent, args, id) => {
  const signal = AbortSignal.any([interruption(), stdout.closed]);
  let state: TaskState | undefined;
  try {
    for await (const event of agent.subscribe(id, { signal, timeout: Infinity })) {
      if (args.has("json")) stdout.json(event, 0);
      else printEvent(event);
      if (event.type === "task") state = event.task.status.state;
      if (event.type === "status") state = event.status.state;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    if (stdout.closed.aborted) return 0;
    stderr.line("Stopped watching. The task is not canceled", "dim");
  }
  stdout.endLine();
  return state === "completed" ? 0 : 1;
};

const ACTIONS = new Map(Object.entries({ list, get, cancel, watch }));

export async function run(args: CommandLine): Promise<number> {
  const [name = "", ...words] = args.positionals;
  const action = ACTIONS.get(name);
  if (!action) {
    const meant = closest(name, [...ACTIONS.keys()]);
    throw new UsageError(`"tasks" takes list, get, cancel or watch first${meant ? `; did you mean "${meant}"?` : ""}`);
  }
  const id = action === list ? "" : words.pop();
  if (id === undefined || isUrl(id)) throw new UsageError(`Give the task's id: tasks ${name} [AGENT] TASK`);
  if (words.length > 1) throw new UsageError(`Unexpected argument ${JSON.stringify(words[1])}`);
  const stray = ["state", "context", "limit"].find(args.has);
  if (stray && action !== list) throw new UsageError(`--${stray} goes with "tasks list"`);

  const { agent, options } = await chooseAgent(args, words[0]);
  return await action(await connect(agent, options), args, id);
}
