import { loadAgent } from "../client/tools/agent_tools.ts";
import type { Agent } from "../config/agent.ts";
import { messageOf } from "../lib/errors.ts";
import { expandHome } from "../platform/env.ts";
import type { AgentSkill } from "../protocol/card.ts";
import type { Part } from "../protocol/message.ts";
import { questionOf } from "../tool/converse.ts";
import type { Conversation, Tool } from "../tool/tool.ts";
import { durationOf, listed, onlyPositional, suggestion, UsageError } from "./arguments.ts";
import { openOutFolder, readAttachment } from "./call/files.ts";
import { followTask, type LineSource, pipedLines, terminalLines, type TypedLine } from "./call/follow.ts";
import { Printer } from "./call/printer.ts";
import { chooseAgent, type ChosenAgent } from "./config.ts";
import { type Cli, interruption, onSignals } from "./context.ts";
import { oneLine } from "./terminal.ts";

const HELP = `/file PATH    attach a file or a URL to your next message
/skill        list the skills
/skill NAME   send the next messages to that skill, or with "any" let the agent choose
/new          start a new conversation
/quit         leave, as Ctrl-D does
Ctrl-C cancels the task. To send text that starts with "/", type "//".`;

/** A path such as "/etc/hosts" is text, not a command. */
const COMMAND = /^\s*\/([a-z]+)(?:\s+(.*?))?\s*$/i;

interface Chat extends ChosenAgent {
  cli: Cli;
  input: LineSource;
  skills: AgentSkill[];
  /** What the next message goes to: one skill, or else the whole agent, which chooses a skill for itself. */
  tool: Tool;
  skill?: string;
  /** What goes with the next message or answer. */
  files: Part[];
  /** What `/new` replaces. */
  thread: { conversation: Conversation; contextId?: string };
  hasEnded?: boolean;
}

async function chooseSkill(chat: Chat, word: string): Promise<void> {
  const { agent, options, skills } = chat;
  const isNamed = (text: string): boolean => text.toLowerCase() === word.toLowerCase();
  const skill = skills.find(({ id }) => id === word) ?? skills.find(({ id, name }) => [id, name].some(isNamed));
  if (!skill && !isNamed("any")) {
    const fix = suggestion(word, skills.map(({ id }) => id), "skills");
    throw new UsageError(oneLine(`There is no skill ${JSON.stringify(word)}; ${fix}`));
  }
  const wanted: Agent = skill ? { ...agent, tools: "each", skills: [skill.id] } : { ...agent, tools: "one" };
  [chat.tool] = (await loadAgent(wanted, options)).tools;
  chat.skill = skill?.id;
}

function listSkills({ cli: { stderr }, skills, skill }: Chat): void {
  if (skills.length === 0) stderr.hint("Its card lists no skills");
  for (const { id, description } of skills) {
    stderr.write(id === skill ? "* " : "  ", [oneLine(id), "bold"], `  ${oneLine(description)}\n`);
  }
}

async function attach({ cli, files }: Chat, typed: string): Promise<void> {
  if (!typed) throw new UsageError("Name the file, as in /file notes.txt");
  // A terminal quotes or escapes the path of a file that is dropped on it.
  const path = /^(["'])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\([ ()'&])/g, "$1");
  files.push(await readAttachment(cli, expandHome(path, cli.io.env, "The path")));
  cli.stderr.hint(`Attached to your next message: ${listed(files.map(({ filename }) => filename || "a link"))}`);
}

/** Runs a slash command, and says whether it moves on from the current task. */
async function runCommand(chat: Chat, name: string, argument: string): Promise<boolean> {
  if (name === "file") await attach(chat, argument);
  else if (name === "skill" && argument) await chooseSkill(chat, argument);
  else if (name === "skill" || name === "skills") listSkills(chat);
  else if (name === "quit" || name === "exit") chat.hasEnded = true;
  else if (name === "help") chat.cli.stderr.line(HELP);
  else if (name === "new") {
    Object.assign(chat, { thread: { conversation: {} }, files: [] });
    chat.cli.stderr.hint("This is a new conversation");
  } else throw new UsageError(`There is no command /${name}; /help lists them, and "//${name}" sends it as text`);
  return name === "new" || (name === "skill" && !!argument);
}

/**
 * Reads lines, and runs the commands among them, until one is text. At a `question`, `/new` and `/skill NAME` give
 * `cancel`, since what follows is not meant for that task.
 */
async function readMessage(chat: Chat, question?: string): Promise<TypedLine> {
  while (!chat.hasEnded) {
    const line = await chat.input.read(question ?? `${oneLine(chat.skill ?? "")}> `);
    if (line === "later") chat.hasEnded = true;
    if (typeof line === "string") return line;
    const [, name, argument = ""] = COMMAND.exec(line.text) ?? [];
    if (!name) return { text: line.text.replace(/^\/(?=\/)/, "") };
    try {
      if (await runCommand(chat, name.toLowerCase(), argument) && question) return "cancel";
    } catch (error) {
      // A script would go on to send its message without the file, or to the wrong skill.
      if (!chat.input.isPerson) throw error;
      chat.cli.stderr.error(messageOf(error));
    }
  }
  return "later";
}

/** Sends one message, and follows its task to the end. Resolves to whether it was completed. */
async function send(chat: Chat, text: string, printer: Printer, stop: AbortSignal, timeout?: number): Promise<boolean> {
  const { cli, tool, thread, skills, input: { isPerson } } = chat;
  const ctrlC = new AbortController();
  const stopListening = onSignals(cli, ["SIGINT"], () => ctrlC.abort());
  const result = await followTask(cli, tool, { task: text }, {
    ctx: { ...thread, timeout, signal: AbortSignal.any([stop, ctrlC.signal]) },
    printer,
    showsProgress: isPerson,
    input: { isPerson, read: (prompt) => readMessage(chat, prompt) },
    takeFiles: () => chat.files.splice(0),
  }).finally(stopListening);

  const { state, taskId, contextId, next, answerFrom } = result.metadata ?? {};
  thread.contextId = contextId ?? thread.contextId;
  if (answerFrom && !isPerson) {
    cli.stderr.error("Only a person may answer this question, and the input is not a terminal");
  }
  const watching = taskId && next && cli.command("tasks", "watch", ...chat.address, taskId);
  printer.conclude(result, watching ? [["The task is still open. To see it", watching]] : [], [
    state === "rejected" && !chat.skill && skills.length > 1 &&
    `To choose a skill, type /skill and one of ${listed(skills.map(({ id }) => id))}`,
  ]);
  // A script's next line was meant as the answer, so it must not start a task.
  if (questionOf(result) && !isPerson) chat.hasEnded = true;
  return !result.isError && state === "completed";
}

export async function run(cli: Cli): Promise<number> {
  const { stderr, isInteractive: isPerson } = cli;
  const timeout = durationOf(cli, "timeout");
  const chosen = await chooseAgent(cli, onlyPositional(cli));
  const { agent, options, address } = chosen;
  stderr.status("Loading…");
  const { tools: [tool], connection: { card } } = await loadAgent({ ...agent, tools: "one" }, options);
  if (!tool) throw new UsageError('The entry\'s "skills" is empty, so there is nothing to talk to');
  const skills = card.skills.filter(({ id, name }) => agent.skills?.some((one) => one === id || one === name) ?? true);
  const stop = AbortSignal.any([interruption(cli, { byCtrlC: !isPerson }), cli.stdout.closed]);
  const input = (isPerson ? terminalLines : pipedLines)(cli, stop);
  const thread = { conversation: {}, contextId: cli.get("context") };
  const chat: Chat = { ...chosen, cli, input, skills, tool, files: [], thread };
  for (const skill of cli.all("skill")) await chooseSkill(chat, skill);
  const out = await openOutFolder(cli);
  stderr.clearStatus();

  const help = ". /help lists the commands; Ctrl-D leaves";
  if (isPerson) stderr.write("Chatting with ", [oneLine(card.name), "bold"], [help, "dim"], "\n");
  let allCompleted = true;
  while (!chat.hasEnded && !stop.aborted) {
    const line = await readMessage(chat);
    if (line === "cancel" && !stop.aborted) stderr.hint("No task is running. Ctrl-D or /quit leaves");
    if (typeof line === "string" || !line.text.trim()) continue;
    if (!await send(chat, line.text, new Printer(cli, out, "live"), stop, timeout)) allCompleted = false;
  }
  const { contextId } = chat.thread;
  if (isPerson && contextId) {
    stderr.command("To go on with this conversation", cli.command("chat", ...address, `--context=${contextId}`));
  }
  return isPerson || allCompleted ? 0 : 1;
}
