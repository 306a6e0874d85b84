import { type JsonObject, textOf } from "../../lib/json.ts";
import type { RunToolkit } from "../../model/client.ts";
import type { Tool, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { ContentSkill, Skill, SkillOutcome } from "../../toolkit/skill.ts";
import { FILE_ARGUMENT, hasFiles, instructionsOf, loadSkill } from "../../toolkit/skill_tool.ts";
import type { ModelProgress, ToolsState } from "./model_progress.ts";
import { isQuestion, signInAgain } from "./relay.ts";
import type { SkillCall } from "./skill_call.ts";
import { ToolCalls } from "./tool_calls.ts";

const ASK =
  "Ask the caller something that you need in order to go on, such as a question from another agent that you " +
  "cannot answer yourself. Their answer comes as the next message.";
const CHOOSE = "Use the skill with this name for the request.";

/** The tools that the server's model has in one turn, and what it did with them. */
export class ModelTools implements RunToolkit {
  /** The skill in use: the one that the caller named, or the model's choice. */
  skill: Skill | undefined;
  /** What the model asked the caller. */
  question: string | undefined;
  /** A question that the model must not answer: one for a person, or a request to sign in. */
  relayed: SkillOutcome | undefined;
  /** The questions of remote agents that nobody has answered, by agent and task. */
  readonly unanswered: Map<string, string>;
  /** The model only picks a code skill: with no instructions to follow, it gets none of the toolkit's tools. */
  readonly onlyChooses: boolean;
  readonly #call: SkillCall;
  readonly #calls: ToolCalls;
  readonly #progress: ModelProgress;
  readonly #own: Tool[];
  /** The skill that the run began with. Without one, the model chooses. */
  readonly #given: ContentSkill | undefined;
  #keys: string[] = [];

  constructor(call: SkillCall, skill: ContentSkill | undefined, progress: ModelProgress) {
    const { skillCatalog } = call.server;
    const last = progress.earlier.at(-1);
    this.#call = call;
    this.#calls = new ToolCalls(call);
    this.#progress = progress;
    this.#given = last?.isChoosing ? undefined : skill;
    this.skill = this.#given ?? skillCatalog.get(last?.chosen);
    this.unanswered = new Map(last?.unanswered);
    this.onlyChooses = !skill && skillCatalog.all.every((skill) => "run" in skill);
    call.steps.isDeferred = !skill?.retry;
    const ask = ownTool("ask_caller", ASK, "question", (question) => {
      this.question = question;
      return { output: "The question was sent to the caller.", isError: false };
    });
    const file = skillCatalog.all.some(hasFiles) ? { file: FILE_ARGUMENT } : {};
    const choose = ownTool("skill", CHOOSE, "name", (name, args) => this.#choose(name, args.file), file);
    this.#own = this.#given ? [ask] : this.onlyChooses ? [choose] : [choose, ask];
  }

  /** The model chose a skill that starts by itself: code, or one whose input and output are checked. */
  get handsOver(): boolean {
    const { skill } = this;
    return !this.#given && !!skill && ("run" in skill || !!skill.input || !!skill.output);
  }

  /** The model's part of the turn is over. */
  get finished(): boolean {
    return this.question !== undefined || !!this.relayed || this.handsOver;
  }

  /** Whether what the model says now may be the answer, as text. */
  get isAnswering(): boolean {
    return !!this.skill && !this.skill.output && !this.unanswered.size;
  }

  /** The skill's part of the system prompt. A skill that the model chooses comes as a tool's result instead. */
  async instructions(): Promise<string | undefined> {
    return this.#given && await instructionsOf(this.#given);
  }

  /** What to store with a reply. */
  takeState(): ToolsState {
    const calls = this.#keys;
    this.#keys = [];
    return { isChoosing: !this.#given, chosen: this.skill?.name, unanswered: [...this.unanswered], calls };
  }

  /** Brings back what the calls before the last stored reply left behind. That reply's own are made again. */
  async restore(): Promise<void> {
    for (const key of this.#progress.earlier.flatMap(({ calls }) => calls)) await this.#calls.restore(key);
  }

  tools(): Tool[] {
    const given = this.onlyChooses ? [] : this.#call.server.toolkit.tools();
    const needsSkillTool = this.#hasOtherSkills() || (!!this.skill && hasFiles(this.skill));
    const shown = given.filter((tool) => !this.#ownTool(tool.name) && (tool.source !== "skill" || needsSkillTool));
    return [...shown, ...this.#own];
  }

  skillsPrompt(): string {
    const { toolkit, skillCatalog } = this.#call.server;
    if (this.#given) return this.#hasOtherSkills() ? toolkit.skillsPrompt() : "";
    const list = skillCatalog.all.map((skill) => `- ${skill.name}: ${skill.description}`).join("\n");
    return `Call the "skill" tool with the name of the skill that fits the request, and follow what it returns.\n${list}`;
  }

  async execute(called: string, given: JsonObject, ctx: ToolContext = {}): Promise<ToolResult> {
    const { name, args } = this.#calls.targetOf(called, given);
    const own = this.#ownTool(name);
    if (own) return await own.execute(args, ctx);
    if (this.onlyChooses) return { output: `Unknown tool: ${name}`, isError: true };
    const { key, result } = await this.#calls.forModel(this.#progress.scope, name, args, ctx);
    this.#keys.push(key);
    const { agent, taskId, state, question, answerFrom } = result.metadata ?? {};
    if (this.#calls.lacksToken(result)) this.relayed = signInAgain();
    else if (isQuestion(result) && (answerFrom || state === "auth-required")) {
      this.relayed ??= this.#calls.relay(result);
    } else if (taskId) {
      // Some agents answer a reply with a new task, so the one replied to is named by the argument.
      this.unanswered.delete(JSON.stringify([agent, textOf(args.replyTo) ?? taskId]));
      if (state === "input-required") this.unanswered.set(JSON.stringify([agent, taskId]), question ?? result.output);
    }
    return result;
  }

  #ownTool(name: string): Tool | undefined {
    return this.#own.find((tool) => tool.name === name);
  }

  #hasOtherSkills(): boolean {
    return this.#call.server.toolkit.skills().some((skill) => "content" in skill && skill.name !== this.skill?.name);
  }

  #choose(name: string, file: unknown): ToolResult | Promise<ToolResult> {
    const { server, turn, steps } = this.#call;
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
