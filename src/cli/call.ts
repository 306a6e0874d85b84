// `call`: chooses a tool, runs it, and says how to go on.
import { closest } from "../config/closest.ts";
import type { ConfigEntry } from "../config/inspect.ts";
import { answerTemplate, fieldsOf } from "../tool/fields.ts";
import { toolNames } from "../tool/names.ts";
import type { Tool, ToolContext, ToolResult } from "../tool/tool.ts";
import type { McpConnector } from "../toolkit/mcp_connector.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { CommandError, durationOf, isUrl, listed, UsageError } from "./arguments.ts";
import { openOutFolder } from "./call/files.ts";
import { carriesData, followTask, terminalLines } from "./call/follow.ts";
import { Printer, type Step } from "./call/printer.ts";
import { readRequest, toolArguments } from "./call/request.ts";
import { chooseConfig, type ChosenConfig, readConfig, repeatedOptions, withAgentKeys } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { oneLine } from "./terminal.ts";
import { connector, openToolkit } from "./toolkit.ts";

const PIECES_HINT =
  'The answer came as separate texts, and all are shown. If they are parts of one text, set "pieces": ' +
  `"join" in the agent's entry; if each replaces the one before, set "pieces": "last"`;

/** The tool to call, and the words that are left for it. */
interface ChosenTool {
  tool: Tool;
  words: string[];
  /** The arguments of `call` that choose this tool again. */
  address: string[];
  /** When the tool is a whole agent, the tools of its skills. */
  skillTools: string[];
}

/** The tools that a wrong name may mean: a misspelt one, or those that hold it. */
function suggestions(name: string, toolkit: Toolkit): string[] {
  const names = toolkit.tools().map((tool) => tool.name);
  const meant = closest(name, names);
  if (meant) return [meant];
  return names.filter((known) => {
    const ends = [...known.matchAll(/_/g)].map(({ index }) => known.slice(index + 1));
    return known.toLowerCase().includes(name.toLowerCase()) || closest(name, ends);
  });
}

function notFound(cli: Cli, name: string, config: ChosenConfig, toolkit: Toolkit): CommandError {
  const names = toolkit.tools().map((tool) => tool.name);
  const failures = toolkit.status().flatMap(({ source, state, problems }) =>
    state === "failed" || source === "config" ? problems : []
  );
  if (names.length === 0) {
    const off = config.entries.find(({ id }) => id === name)?.reason;
    return new CommandError(failures.join("\n") || `There are no tools, since ${off ?? "no entry is on"}`);
  }
  const meant = suggestions(name, toolkit);
  const fix = meant.length === 0
    ? `the tools are ${listed(names)}`
    : `did you mean ${meant.length > 1 ? `one of ${listed(meant)}` : JSON.stringify(meant[0])}?`;
  const message = `Unknown tool ${JSON.stringify(name)}; ${fix}`;
  if (meant.length > 0 || failures.length === 0) return new UsageError(message);
  // The name may be right, and belong to an entry that is down.
  for (const failure of failures) cli.stderr.warning(failure);
  return new CommandError(message);
}

/** Starts only the MCP servers that could have a tool of this name, unless that leaves it unfound and it `mustBeTool`. */
async function openFor(
  cli: Cli,
  name: string,
  config: ChosenConfig,
  signal: AbortSignal,
  mustBeTool: boolean,
): Promise<Toolkit> {
  const connect = connector(cli, config);
  let startsAll = false;
  let skippedAny = false;
  const mcp: McpConnector = (id, server, options) => {
    const [prefix] = toolNames(server.prefix ?? id, [""]);
    if (startsAll || name.startsWith(prefix)) return connect(id, server, options);
    skippedAny = true;
    return Promise.reject(new Error(`MCP server ${JSON.stringify(id)} was not needed`));
  };
  const toolkit = await openToolkit(cli, config, { mcp, signal, onProblem() {} });
  startsAll = true;
  if (toolkit.get(name) || !skippedAny || !mustBeTool) return toolkit;
  signal.addEventListener("abort", toolkit.close);
  await toolkit.refresh({ failedOnly: true });
  signal.removeEventListener("abort", toolkit.close);
  return toolkit;
}

/** Whether an entry may have a tool of this name. Only an agent that is one tool has a name with no `_` in it. */
function mayHaveTool({ agent, state }: ConfigEntry, name: string): boolean {
  return state === "on" && (name.includes("_") || agent?.tools === "one");
}

/** Chooses among the tools of the one entry that `place` names, so the words need name no tool. */
async function chooseInEntry(
  cli: Cli,
  config: ChosenConfig,
  place: string[],
  signal: AbortSignal,
): Promise<ChosenTool> {
  const [first, ...words] = cli.positionals;
  const [name = "", ...rest] = words;
  const toolkit = await openToolkit(cli, config, { signal, onProblem() {} });
  const tools = toolkit.tools();
  const names = tools.map((tool) => tool.name);
  if (tools.length === 0) throw notFound(cli, first, config, toolkit);
  const isServer = tools[0].source === "mcp";
  // A lone word for an agent is its text, even if a skill is called that.
  const short = isServer || rest.length > 0 ? tools.filter((tool) => tool.name.endsWith(`_${name}`)) : [];
  const named = toolkit.get(name) ?? (short.length === 1 ? short[0] : undefined);
  if (named) return { tool: named, words: rest, address: [...place, named.name], skillTools: [] };
  if (rest.length > 0 || (name.includes("_") && closest(name, names))) throw notFound(cli, name, config, toolkit);
  if (tools.length === 1) return { tool: tools[0], words, address: [...place, names[0]], skillTools: [] };
  if (isServer) throw new UsageError(`Name a tool after ${JSON.stringify(first)}: one of ${listed(names)}`);
  // The agent as one tool, which names no skill. Most frameworks list inner tools as skills, and choose for themselves.
  const whole = await openToolkit(cli, withAgentKeys(config, { tools: "one" }), { signal, onProblem() {} });
  const [tool] = whole.tools();
  if (!tool) throw notFound(cli, first, config, whole);
  return { tool, words, address: place, skillTools: names };
}

/** The first word is an agent's URL, a tool's name, or else the key of an entry. */
async function chooseTool(cli: Cli, signal: AbortSignal): Promise<ChosenTool> {
  const [first, ...words] = cli.positionals;
  if (!first) throw new UsageError('Name the tool to call; "tools" lists them');
  let isOnlyKey = false;
  const config = isUrl(first) ? await chooseConfig(cli, first) : await readConfig(cli, cli.get("config"), (entries) => {
    const mayBeTool = !cli.has("header") && entries.some((entry) => mayHaveTool(entry, first));
    isOnlyKey = !mayBeTool && entries.some(({ id }) => id === first);
    return isOnlyKey ? first : undefined;
  });
  if (!cli.has("quiet")) cli.stderr.status("Loading…");
  const place = [first, ...config.given && !isUrl(first) ? ["--config", config.given] : []];
  if (isUrl(first) || isOnlyKey) return await chooseInEntry(cli, config, place, signal);

  const entries = config.entries.filter(({ id }) => id === first);
  const toolkit = await openFor(cli, first, config, signal, entries.length === 0);
  signal.throwIfAborted();
  const tool = toolkit.get(first);
  if (tool) return { tool, words, address: place, skillTools: [] };
  if (entries.length === 0) throw notFound(cli, first, config, toolkit);
  await toolkit.close();
  return await chooseInEntry(cli, { ...config, entries }, place, signal);
}

/** The ways to go on. `--json` gives the first, which never claims that a person answered, since a program may run it. */
function nextSteps(cli: Cli, result: ToolResult, address: string[], hasUnsavedFiles: boolean): Step[] {
  const { taskId, state, code, next, schema, answerFrom, questionId } = result.metadata ?? {};
  if (!taskId) return [];
  const again = (option: string, more: string[] = [], folder = cli.get("out")): string => {
    const task = taskId.startsWith("-") ? [`${option}=${taskId}`] : [option, taskId];
    const out = folder ? ["--out", folder] : [];
    return cli.command("call", ...address, ...repeatedOptions(cli), ...task, ...out, ...more);
  };
  const wait = again("--wait-for");
  if (state === "auth-required" && (!code || code === "TIMEOUT")) {
    const telling: Step = ["Do as it asks. Then, to tell it so", again("--reply-to", ["YOUR ANSWER"])];
    return next?.replyTo ? [telling] : [telling, ["Or, if it goes on by itself", wait]];
  }
  if (next?.waitFor) return [["The task keeps running. To wait for it", wait]];
  if (!next?.replyTo) return hasUnsavedFiles ? [["To save the files", again("--wait-for", [], "DIR")]] : [];

  // With the question's id, a late answer is not taken for that of the next question.
  const question = questionId && (schema || answerFrom) ? [`--question=${questionId}`] : [];
  const reply = (...words: string[]): string => again("--reply-to", [...question, ...words]);
  const answer = schema ? ["--data", answerTemplate(fieldsOf(schema))] : ["YOUR ANSWER"];
  if (answerFrom) {
    return [
      ["Only a person may answer. To be asked at a terminal", wait],
      ["Or, to pass on an answer that a person gave", reply("--as-person", ...answer)],
    ];
  }
  const steps: Step[] = [["The task is waiting. To answer", reply(...answer)]];
  if (!schema && carriesData(result)) steps.push(["Or, to answer with data", reply("--data", '{"name": "value"}')]);
  return steps;
}

export async function run(cli: Cli): Promise<number> {
  const timeout = durationOf(cli, "timeout");
  const request = await readRequest(cli);
  const signal = interruption(cli);
  const { tool, words, address, skillTools } = await chooseTool(cli, signal);
  const readsInput = words.includes("-") || cli.get("data") === "-";
  const input = cli.isInteractive && !readsInput && !cli.has("json") ? terminalLines(cli, signal) : undefined;
  const args = await toolArguments(cli, tool, words, request, signal, input);
  const contextId = cli.get("context");
  const ctx: ToolContext = {
    signal,
    timeout,
    // It remembers which question was shown. A task from an earlier command is not one of its own.
    conversation: request.replyTo || request.waitFor ? undefined : {},
    contextId,
    questionId: cli.get("question"),
    // Coding agents run commands too, so away from a terminal the caller has to say that a person answered.
    answeredBy: request.replyTo && (cli.isInteractive || cli.has("as-person")) ? "person" : undefined,
  };
  const out = await openOutFolder(cli);
  const printer = new Printer(cli, out, cli.has("json") ? "silent" : cli.io.stdout.isTerminal ? "live" : "exact");
  const result = await followTask(cli, tool, args, { ctx, printer, input, showsProgress: !cli.has("quiet") });

  const { state, unjoined, contextId: actual } = result.metadata ?? {};
  if (contextId && actual && actual !== contextId) {
    cli.stderr.warning(oneLine(`The agent did not continue that conversation, and began ${actual}`));
  }
  const steps = nextSteps(cli, result, address, printer.hasUnsavedFiles);
  if (cli.has("json")) cli.stdout.json({ ...result, saved: printer.saved, next: steps[0]?.[1] });
  printer.conclude(result, steps, [
    unjoined && PIECES_HINT,
    state === "rejected" && skillTools.length > 0 &&
    `To choose a skill, name its tool before the text: one of ${listed(skillTools)}`,
  ]);
  return result.isError || state === "input-required" || (out && printer.hasUnsavedFiles) ? 1 : 0;
}
