// What a chat remembers between messages, and the slash commands that change it.
import { messageOf } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import { closest } from "../../config/closest.ts";
import { runtimeEnv } from "../../platform/env.ts";
import { expandHome } from "../../platform/home.ts";
import type { AgentSkill } from "../../protocol/card.ts";
import type { Part } from "../../protocol/message.ts";
import { loadAgent } from "../../client/tools/agent_tools.ts";
import type { Conversation, Tool } from "../../tool/tool.ts";
import { UsageError } from "../arguments.ts";
import { readAttachment } from "../call/input.ts";
import type { ChosenAgent } from "../choose_agent.ts";
import { listed, oneLine } from "../printable.ts";
import type { LineSource, TypedLine } from "../questions/read_line.ts";
import { stderr } from "../terminal.ts";

const HELP = `/file PATH    attach a file or a URL to your next message
/skill        list the skills
/skill NAME   send the next messages to that skill, or with "any" let the agent choose
/new          start a new conversation
/quit         leave, as Ctrl-D does
Ctrl-C cancels the task. To send text that starts with "/", type "//".`;

/** A path such as "/etc/hosts" is text, not a command. */
const COMMAND = /^\s*\/([a-z]+)(?:\s+(.*?))?\s*$/i;

/** A terminal quotes or escapes the path of a file that is dropped on it. */
function typedPath(text: string): string {
  const path = /^(["'])(.*)\1$/.exec(text)?.[2] ?? text.replace(/\\([ ()'&])/g, "$1");
  return expandHome(path, runtimeEnv, "The path");
}

export class ChatSession {
  /** What the next message goes to. */
  tool: Tool;
  skill: string | undefined;
  conversation: Conversation = {};
  /** The remote conversation, once there is one. */
  contextId: string | undefined;
  hasEnded = false;
  readonly name: string;
  readonly skills: AgentSkill[];
  readonly #chosen: ChosenAgent;
  readonly #input: LineSource;
  readonly #firstTool: Tool;
  #files: Part[] = [];

  private constructor(chosen: ChosenAgent, input: LineSource, name: string, skills: AgentSkill[], tool: Tool) {
    this.#chosen = chosen;
    this.#input = input;
    this.name = oneLine(name);
    this.skills = skills;
    this.#firstTool = tool;
    this.tool = tool;
  }

  /** Starts with the whole agent, which chooses a skill for itself. */
  static async open(chosen: ChosenAgent, input: LineSource): Promise<ChatSession> {
    const { agent, options } = chosen;
    const { tools: [tool], connection: { card } } = await loadAgent({ ...agent, tools: "one" }, options);
    if (!tool) throw new UsageError('The entry\'s "skills" is empty, so there is nothing to talk to');
    const skills = card.skills.filter(({ id, name }) =>
      agent.skills?.some((one) => one === id || one === name) ?? true
    );
    return new ChatSession(chosen, input, card.name, skills, tool);
  }

  /** Adds the attached files to a message's arguments, and forgets them. */
  withFiles(args: JsonObject): JsonObject {
    const files = this.#files;
    this.#files = [];
    return { ...args, files };
  }

  /**
   * Reads lines, and runs the commands among them, until one is text. `/new` and `/skill NAME` give `cancel` if a
   * question is open, since what follows is not meant for that task.
   */
  async read(prompt: () => string, isAnswer: boolean): Promise<TypedLine> {
    while (true) {
      const line = await this.#input.read(prompt());
      if (line === "later") this.hasEnded = true;
      if (typeof line === "string") return line;
      const [, name, argument = ""] = COMMAND.exec(line.text) ?? [];
      if (!name) return { text: line.text.replace(/^\/(?=\/)/, "") };
      try {
        const leavesTask = await this.#run(name.toLowerCase(), argument);
        if (this.hasEnded) return "later";
        if (leavesTask && isAnswer) return "cancel";
      } catch (error) {
        // A script would go on to send its message without the file, or to the wrong skill.
        if (!this.#input.isPerson) throw error;
        stderr.error(messageOf(error));
      }
    }
  }

  /** Runs a command, and says whether it moves on from the current task. */
  async #run(name: string, argument: string): Promise<boolean> {
    if (name === "file") await this.#attach(argument);
    else if (name === "skill" && argument) await this.chooseSkill(argument);
    else if (name === "skill" || name === "skills") this.#listSkills();
    else if (name === "new") this.#startAgain();
    else if (name === "quit" || name === "exit") this.hasEnded = true;
    else if (name === "help") stderr.line(HELP);
    else throw new UsageError(`There is no command /${name}; /help lists them, and "//${name}" sends it as text`);
    return name === "new" || (name === "skill" && !!argument);
  }

  async #attach(path: string): Promise<void> {
    if (!path) throw new UsageError("Name the file, as in /file notes.txt");
    this.#files.push(await readAttachment(typedPath(path)));
    stderr.line(
      `Attached to your next message: ${listed(this.#files.map(({ filename }) => filename || "a link"))}`,
      "dim",
    );
  }

  #listSkills(): void {
    if (this.skills.length === 0) stderr.line("Its card lists no skills", "dim");
    for (const { id, description } of this.skills) {
      stderr.write(id === this.skill ? "* " : "  ", [oneLine(id), "bold"], `  ${oneLine(description)}\n`);
    }
  }

  async chooseSkill(word: string): Promise<void> {
    const isNamed = (text: string): boolean => text.toLowerCase() === word.toLowerCase();
    const skill = this.skills.find(({ id }) => id === word) ??
      this.skills.find(({ id, name }) => [id, name].some(isNamed));
    if (!skill && !isNamed("any")) {
      const ids = this.skills.map(({ id }) => id);
      const meant = closest(word, ids);
      const fix = meant ? `did you mean ${JSON.stringify(meant)}?` : `the skills are ${listed(ids) || "none"}`;
      throw new UsageError(oneLine(`There is no skill ${JSON.stringify(word)}; ${fix}`));
    }
    const { agent, options } = this.#chosen;
    const loaded = skill && await loadAgent({ ...agent, tools: "each", skills: [skill.id] }, options);
    this.tool = loaded?.tools[0] ?? this.#firstTool;
    this.skill = skill?.id;
  }

  #startAgain(): void {
    this.conversation = {};
    this.contextId = undefined;
    this.#files = [];
    stderr.line("This is a new conversation", "dim");
  }
}
