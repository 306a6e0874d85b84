import { type JsonObject, textOf } from "../../lib/json.ts";
import type { ChatMessage } from "../../model/chat.ts";
import type { RunToolkit } from "../../model/client.ts";
import { type FileKeeper, KEEPER, keeperOf } from "../../tool/files/keeper.ts";
import type { Tool, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { ContentSkill, Skill } from "../../toolkit/skill.ts";
import { FILE_ARGUMENT, hasFiles, loadSkill } from "../../toolkit/skill_tool.ts";
import type { Ending } from "../turn/writer.ts";
import { MustAsk } from "./questions.ts";
import { isQuestion } from "./relay.ts";
import type { SkillRun } from "./skill_run.ts";
import { ToolCalls } from "./tool_calls.ts";

const ASK =
  "Ask the caller something that you need in order to go on, such as a question from another agent that you " +
  "cannot answer yourself. Their answer comes as the next message.";
const CHOOSE = "Use the skill with this name for the request.";

/** A reply of the model, and what it had done with its tools by then, so that another run can go on from there. */
interface StoredReply {
  /** The messages since the reply before, ending with this one. */
  messages: ChatMessage[];
  /** Where the calls made since the reply before are stored. */
  calls: string[];
  /** Whether the turn began without a skill, for the model to choose one, and the one that it has chosen. */
  isChoosing: boolean;
  chosen?: string;
  unanswered: [key: string, question: string][];
}

/** The tools that the server's model has in one turn, and what it did with them. */
export class ModelTools implements RunToolkit {
  /** The skill that the turn began with. Without one, the model chooses. */
  given: ContentSkill | undefined;
  /** The skill in use: the one that the caller named, or the model's choice. */
  skill: Skill | undefined;
  /** What the model asked the caller. */
  question: string | undefined;
  /** Asks a question that the model must not answer: one for a person, or a request to sign in. */
  relayed: Ending | undefined;
  /** The questions of remote agents that nobody has answered, by agent and task. */
  unanswered = new Map<string, string>();
  /** The model only picks a code skill: with no instructions to follow, it gets none of the toolkit's tools. */
  readonly onlyChooses: boolean;
  readonly [KEEPER]: FileKeeper;
  readonly #run: SkillRun;
  readonly #calls: ToolCalls;
  /** How many replies and messages are stored, and the calls since. */
  #stored = { replies: 0, messages: 0, calls: [] as string[] };
  readonly #prefix: string;

  constructor(run: SkillRun, skill: ContentSkill | undefined) {
    this[KEEPER] = keeperOf(run.server.toolkit);
    this.#run = run;
    this.#calls = new ToolCalls(run);
    // A typed skill starts the model afresh after it has been chosen, in the same turn.
    this.#prefix = `model:${run.turnNumber}${run.types.input || run.types.output ? ":typed" : ""}`;
    this.given = this.skill = skill;
    this.onlyChooses = !skill && run.server.skillCatalog.all.every((skill) => "run" in skill);
    run.steps.isDeferred = !skill?.retry;
  }

  /** The model chose a skill that starts by itself: code, or one whose input and output are checked. */
  get handsOver(): boolean {
    const { skill } = this;
    return !this.given && !!skill && ("run" in skill || !!skill.input || !!skill.output);
  }

  /** The model's part of the turn is over. */
  get finished(): boolean {
    return this.question !== undefined || !!this.relayed || this.handsOver;
  }

  /** Names the place after the latest reply: its tool calls, and the reply that follows. */
  get #scope(): string {
    return `${this.#prefix}:${this.#stored.replies}`;
  }

  /** Goes on from the last reply that an earlier run stored, whose calls are made again. Gives that run's messages. */
  async resume(): Promise<ChatMessage[]> {
    const { steps, server } = this.#run;
    const messages: ChatMessage[] = [];
    for (let reply; (reply = steps.read<StoredReply>(this.#scope)); this.#stored.replies++) {
      this.#stored.messages = messages.push(...reply.messages);
      if (reply.isChoosing) this.given = undefined;
      this.skill = this.given ?? server.skillCatalog.get(reply.chosen);
      this.unanswered = new Map(reply.unanswered);
      for (const place of reply.calls) await this.#calls.restore(place);
    }
    return messages;
  }

  /** Stores a reply. `all` are the run's messages so far. */
  async addReply(all: readonly ChatMessage[]): Promise<void> {
    const { replies, messages, calls } = this.#stored;
    const state = { isChoosing: !this.given, chosen: this.skill?.name, unanswered: [...this.unanswered] };
    await this.#run.steps.write(this.#scope, { ...state, calls, messages: all.slice(messages) } satisfies StoredReply);
    this.#stored = { replies: replies + 1, messages: all.length, calls: [] };
  }

  async ready(): Promise<void> {
    if (!this.onlyChooses) await this.#run.server.toolkit.ready();
  }

  tools(): Tool[] {
    const own = this.#ownTools();
    if (this.onlyChooses) return own;
    const needsSkillTool = this.#hasOtherSkills() || (!!this.skill && hasFiles(this.skill));
    const isShown = (tool: Tool): boolean =>
      !own.some(({ name }) => name === tool.name) && (tool.source !== "skill" || needsSkillTool);
    return [...this.#run.server.toolkit.tools().filter(isShown), ...own];
  }

  skillsPrompt(): string {
    const { toolkit, skillCatalog } = this.#run.server;
    if (this.given) return this.#hasOtherSkills() ? toolkit.skillsPrompt() : "";
    const list = skillCatalog.all.map((skill) => `- ${skill.name}: ${skill.description}`).join("\n");
    return `Call the "skill" tool with the name of the skill that fits the request, and follow what it returns.\n${list}`;
  }

  async execute(called: string, given: JsonObject, ctx: ToolContext = {}): Promise<ToolResult> {
    const { name: tool, args } = this.#calls.targetOf(called, given);
    const own = this.#ownTools().find(({ name }) => name === tool);
    if (own) return await own.execute(args, ctx);
    if (this.onlyChooses) return { output: `Unknown tool: ${tool}`, isError: true };
    const place = await this.#calls.placeIn(this.#scope, tool, args);
    try {
      const result = await this.#calls.make({ place, tool, args, ctx, isForModel: true, isInStep: false });
      this.#stored.calls.push(place);
      this.#noteQuestion(result, args);
      return result;
    } catch (error) {
      if (!(error instanceof MustAsk)) throw error;
      this.relayed = { state: error.state, said: error.said };
      return { output: error.message, isError: true };
    }
  }

  #noteQuestion(result: ToolResult, args: JsonObject): void {
    const { agent, taskId, state, question, answerFrom } = result.metadata ?? {};
    if (isQuestion(result) && (answerFrom || state === "auth-required")) {
      this.relayed ??= {
        state: state === "auth-required" ? state : "input-required",
        said: this.#run.parts(this.#calls.relay(result).parts),
      };
    } else if (taskId) {
      // Some agents answer a reply with a new task, so the one replied to is named by the argument.
      this.unanswered.delete(JSON.stringify([agent, textOf(args.replyTo) ?? taskId]));
      if (state === "input-required") this.unanswered.set(JSON.stringify([agent, taskId]), question ?? result.output);
    }
  }

  #hasOtherSkills(): boolean {
    return this.#run.server.toolkit.skills().some((skill) => "content" in skill && skill.name !== this.skill?.name);
  }

  #ownTools(): Tool[] {
    const ask = ownTool("ask_caller", ASK, "question", (question) => {
      this.question = question;
      return { output: "The question was sent to the caller.", isError: false };
    });
    if (this.given) return [ask];
    const file = this.#run.server.skillCatalog.all.some(hasFiles) ? { file: FILE_ARGUMENT } : {};
    const choose = ownTool("skill", CHOOSE, "name", (name, args) => this.#choose(name, args.file), file);
    return this.onlyChooses ? [choose] : [choose, ask];
  }

  #choose(name: string, file: unknown): ToolResult | Promise<ToolResult> {
    const { server, turn, steps } = this.#run;
    const skill = server.skillCatalog.get(name);
    if (!skill) return { output: `Unknown skill: ${name}`, isError: true };
    if (textOf(file) && "content" in skill) return loadSkill(skill, file);
    this.skill = skill;
    turn.setSkillName(skill.name);
    steps.isDeferred = !skill.retry;
    return "run" in skill || this.handsOver ? { output: "The skill takes over.", isError: false } : loadSkill(skill);
  }
}

/** A tool that needs one string, and may take `optional` arguments besides. */
function ownTool(
  name: string,
  description: string,
  argument: string,
  run: (value: string, args: JsonObject) => ToolResult | Promise<ToolResult>,
  optional: JsonObject = {},
): Tool {
  return {
    name,
    description,
    source: "custom",
    inputSchema: { type: "object", properties: { [argument]: { type: "string" }, ...optional }, required: [argument] },
    async execute(args) {
      const value = textOf(args[argument]);
      return value ? await run(value, args) : { output: `"${argument}" must be a string`, isError: true };
    },
  };
}
