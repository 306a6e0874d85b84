// Runs a turn through the server's model: what the model is told, and what its replies come to.
import { tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { type ChatMessage, usageOf } from "../../model/chat.ts";
import type { Client, RunOptions, RunResult } from "../../model/client.ts";
import { textOfFile, withRaw } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import { cutText, nameUploads } from "../../tool/files/for_model.ts";
import { keeperOf } from "../../tool/files/keeper.ts";
import { MAX_SHOWN_BYTES } from "../../tool/show_file.ts";
import type { ContentSkill } from "../../toolkit/skill.ts";
import { instructionsOf } from "../../toolkit/skill_tool.ts";
import type { DataType } from "../skill_types.ts";
import { TaskError } from "../turn/task_error.ts";
import type { Ending } from "../turn/writer.ts";
import { attachmentsOf, shownHistory } from "./history.ts";
import { ModelTools } from "./model_tools.ts";
import type { SkillRun } from "./skill_run.ts";

const OUTPUT_RULE = "Your final reply must be only a JSON value that fits this JSON Schema:";

/** Without a skill, the model chooses one. Gives no ending if it chose a skill that takes over. */
export async function runModel(
  client: Client,
  skill: ContentSkill | undefined,
  run: SkillRun,
): Promise<Ending | undefined> {
  const { turn, steps, server: { skillCatalog }, types: { output } } = run;
  const tools = new ModelTools(run, skill);
  const resume = await tools.resume();
  const conversation = await run.conversation();
  const { history: earlier, lastTaskId } = conversation.opened;
  const messages = shownHistory(run.messages);
  const input = run.checked?.input;
  const keeper = keeperOf(tools);
  const files = attachmentsOf(messages);
  const ctx = { conversation: conversation.tools, caller: turn.caller, served: run.served };
  const named = await nameUploads(files, keeper, ctx);
  const shown = new Map<Part | undefined, Part>(files.map((file, index) => [file, named[index]]));
  // The input is shown as its schema parsed it.
  shown.set(input?.part, { data: input?.value });
  const chat = messages.map(({ role, parts }): ChatMessage => ({
    role: role === "user" ? "user" : "assistant",
    content: parts.map((part) => textOfPart(shown.get(part) ?? part, keeper.outputChars)).join("\n"),
  }));
  // A skill that the model chooses comes as a tool's result instead.
  const instructions = tools.given && await instructionsOf(tools.given);
  const outputRule = output && `${OUTPUT_RULE}\n${JSON.stringify(output.jsonSchema)}`;
  const { result, isWritten } = await streamAnswer(client, chat[chat.length - 1].content, run, {
    toolkit: tools,
    // An answer must follow its own question, though other tasks have spoken since or the history has been trimmed.
    history: lastTaskId === turn.taskId ? earlier : [...earlier, ...chat.slice(0, -1)],
    conversation: conversation.tools,
    system: [instructions, outputRule].filter(Boolean).join("\n\n") || undefined,
    caller: turn.caller,
    trace: turn.trace,
    signal: turn.signal,
    stopWhen: () => tools.finished,
    resume,
    onReply: (messages) => tools.addReply(messages),
    checkAnswer: (text) => output && !tools.unanswered.size ? correctionOf(text, output) : undefined,
  });

  const [open] = tools.unanswered.values();
  if (tools.finished || open !== undefined) run.withdraw();
  if (tools.relayed) {
    // The next turn goes on from the same reply, so the model sees only what the tool gives in the end.
    await steps.flush();
    return tools.relayed;
  }
  const refusal = tools.skill && skillCatalog.unacceptable(tools.skill, messages[messages.length - 1]);
  if (refusal) return { state: "rejected", said: refusal };
  if (tools.handsOver) {
    steps.isDeferred = false;
    return undefined;
  }
  if (tools.onlyChooses) return { state: "rejected", said: skillCatalog.refusal() };
  const { text } = result;
  conversation.added = result.messages.slice(earlier.length);
  if (tools.question !== undefined) return { state: "input-required", said: tools.question };
  // The model ended its turn with a remote agent's question still open, so the question goes to the caller.
  if (open !== undefined) {
    return { state: "input-required", said: text.includes(open) ? text : `${text}\n\n${open}`.trim() };
  }
  if (output) return await run.completeWith(valueOfReply(text), output);
  if (!isWritten) run.replace(text);
  return { state: "completed" };
}

/** Runs the model, and streams its answer. `isWritten` says whether the caller has exactly the last reply's text. */
async function streamAnswer(
  client: Client,
  prompt: string,
  run: SkillRun,
  options: RunOptions & { toolkit: ModelTools },
): Promise<{ result: RunResult; isWritten: boolean }> {
  const { toolkit: tools } = options;
  let counted = usageOf(0, 0);
  const onUsage: RunOptions["onUsage"] = (usage) => {
    run.turn.addUsage(usageOf(usage.inputTokens - counted.inputTokens, usage.outputTokens - counted.outputTokens));
    counted = usage;
  };
  let written = "";
  for await (const event of client.stream(prompt, { ...options, onUsage })) {
    if (event.type === "done") return { result: event.result, isWritten: !!written && written === event.result.text };
    // What the model says before a tool call is not its answer, so the text after the call replaces it.
    if (event.type === "tool-call") written = "";
    if (event.type !== "text" || !tools.skill || tools.skill.output || tools.unanswered.size) continue;
    if (written) run.append(event.text);
    else run.replace(event.text);
    written += event.text;
    await run.turn.backpressure();
  }
  throw new Error('The model client\'s stream ended without a "done" event');
}

/** A part as a model reads it. A file that it cannot read is named, so that the model can say so. */
function textOfPart(part: Part, maxChars: number): string {
  if (part.text !== undefined) return part.text;
  if ("data" in part) return JSON.stringify(part.data);
  const { filename, mediaType, url } = withRaw(part);
  const file = JSON.stringify({ file: filename, mediaType, url });
  const { text, problem } = textOfFile(part) ?? {};
  if (problem) throw new TaskError(`${filename ? `The file ${quote(filename)}` : "A file in the message"} ${problem}`);
  return text === undefined
    ? `${file} (not shown)`
    : `${file}\n${cutText(text, Math.max(maxChars, MAX_SHOWN_BYTES), filename)}`;
}

/** The value in a model's reply. Models often put JSON in a code fence, whatever they are told. */
function valueOfReply(text: string): unknown {
  return tryParse(text.trim().replace(/^```(?:json)?([^]*)```$/i, "$1"));
}

/** What to tell a model whose reply does not fit. */
async function correctionOf(text: string, type: DataType): Promise<string | undefined> {
  const value = valueOfReply(text);
  const checked = value === undefined ? { issues: ["it is not JSON"] } : await type.check(value);
  if ("value" in checked) return undefined;
  return `Your reply does not fit the schema: ${checked.issues.join("; ")}. Reply again with only the corrected JSON.`;
}
