import { type ChatMessage, type Usage, usageOf } from "../../model/chat.ts";
import type { Client, RunOptions, RunResult } from "../../model/client.ts";
import type { ContentSkill } from "../../toolkit/skill.ts";
import { ModelProgress } from "./model_progress.ts";
import { ModelTools } from "./model_tools.ts";
import { completeWith, correctionOf, outputInstructions, valueOfReply } from "./output.ts";
import { chatOf } from "./prompt.ts";
import type { SkillCall } from "./skill_call.ts";
import type { Ending } from "./turn.ts";

/** The task's messages as the model reads them, with the input as its schema parsed it. */
function chatOfTask({ history, checked: { input } }: SkillCall): ChatMessage[] {
  return history.map((message) =>
    chatOf({ ...message, parts: message.parts.map((part) => part === input?.part ? { data: input.value } : part) })
  );
}

/** Runs the model, and streams its answer. `isWritten` says whether the caller has all of the last reply's text. */
async function streamAnswer(
  client: Client,
  prompt: string,
  options: RunOptions & { toolkit: ModelTools },
  call: SkillCall,
): Promise<{ result: RunResult; isWritten: boolean }> {
  const { toolkit: tools } = options;
  let counted = usageOf(0, 0);
  function onUsage(usage: Usage): void {
    call.addUsage(usageOf(usage.inputTokens - counted.inputTokens, usage.outputTokens - counted.outputTokens));
    counted = usage;
  }

  let result: RunResult | undefined;
  let isWritten = false;
  for await (const event of client.stream(prompt, { ...options, onUsage })) {
    if (event.type === "done") result = event.result;
    else if (event.type === "tool-call") isWritten = false;
    else if (event.type === "text" && tools.isAnswering) {
      // What the model says before a tool call is not its answer, so the text after the call replaces it.
      if (isWritten) call.answer.append(event.text);
      else call.answer.replace(event.text);
      isWritten = true;
      await call.turn.backpressure();
    }
  }
  if (!result) throw new Error('The model client\'s stream ended without a "done" event');
  onUsage(result.usage);
  return { result, isWritten };
}

/**
 * Runs a turn through the model: with a skill's instructions, or without a skill to let the model choose one. Gives no
 * ending if it chose a skill that takes over.
 */
export async function runModel(
  client: Client,
  skill: ContentSkill | undefined,
  call: SkillCall,
): Promise<Ending | undefined> {
  const { turn, answer, steps, server: { skillCatalog }, types: { input, output } } = call;
  const progress = new ModelProgress(steps, `${call.turnNumber}${input || output ? ":typed" : ""}`);
  const tools = new ModelTools(call, skill, progress);
  await tools.restore();
  const conversation = await call.conversation();
  const { history: earlier, lastTaskId } = conversation.opened;
  const chat = chatOfTask(call);
  const { result, isWritten } = await streamAnswer(client, chat[chat.length - 1].content, {
    toolkit: tools,
    // An answer must follow its own question, though other tasks have spoken since or the history has been trimmed.
    history: lastTaskId === turn.taskId ? earlier : [...earlier, ...chat.slice(0, -1)],
    conversation: conversation.tools,
    system: [await tools.instructions(), output && outputInstructions(output)].filter(Boolean).join("\n\n") ||
      undefined,
    caller: turn.caller,
    trace: turn.trace,
    signal: turn.signal,
    stopWhen: () => tools.finished,
    resume: progress.earlier.flatMap(({ messages }) => messages),
    onReply: (messages) => progress.add(messages, tools.takeState()),
    checkAnswer: (text) => output && !tools.unanswered.size ? correctionOf(text, output) : undefined,
  }, call);

  if (tools.finished || tools.unanswered.size) answer.withdraw();
  if (tools.relayed) {
    // The next turn goes on from the same reply, so the model sees only what the tool gives in the end.
    await steps.flush();
    return {
      state: tools.relayed.kind === "auth-required" ? "auth-required" : "input-required",
      said: answer.parts(tools.relayed.parts),
    };
  }
  const refusal = tools.skill && skillCatalog.unacceptable(tools.skill, call.history[call.history.length - 1]);
  if (refusal) return { state: "rejected", said: refusal };
  if (tools.handsOver) {
    steps.isDeferred = false;
    return undefined;
  }
  if (tools.onlyChooses) return { state: "rejected", said: skillCatalog.refusal() };
  conversation.added = result.messages.slice(earlier.length);
  if (tools.question !== undefined) return { state: "input-required", said: tools.question };
  const [open] = tools.unanswered.values();
  if (open !== undefined) return { state: "input-required", said: passedUp(result.text, open) };
  if (output) return await completeWith(valueOfReply(result.text), output, call);
  if (!isWritten) answer.replace(result.text);
  return { state: "completed" };
}

/** The model ended its turn with a remote agent's question still open, so the question goes to the caller. */
function passedUp(modelText: string, question: string): string {
  return modelText.includes(question) ? modelText : `${modelText}\n\n${question}`.trim();
}
