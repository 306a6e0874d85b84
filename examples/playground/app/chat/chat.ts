import type { JsonObject } from "@callcard/a2a";
import { button, byId, make } from "../dom.ts";
import type { Offer } from "../setup/load_agent.ts";
import { dataIn, Draft, message, showDraft, startComposer, whyNotAttached } from "./composer.ts";
import type { SchemaForm } from "./schema_form.ts";
import type { OpenTask, Outgoing, Thread } from "./thread.ts";

const MAX_EXAMPLES = 4;
/** How near the end counts as reading along. */
const FOLLOW_PX = 48;

const scroller = byId("scroller");
let thread: Thread | undefined;
/** The chosen skill. There is none while the thread's agent cannot be called. */
let offer: Offer | undefined;
let following = true;
/** Whether a message has been sent since the skill was chosen. */
let tried = false;
/** The open question, if a message to the chosen skill would answer it. */
let asked: OpenTask | undefined;
let form: SchemaForm | undefined;

/** The key and schema of the form for a message to this skill. */
function formOf(thread: Thread, offer: Offer): [key: string, schema?: JsonObject] {
  const asked = thread.askedBy(offer);
  const { questionId, question, schema } = asked?.metadata ?? { schema: offer.input };
  return [JSON.stringify([offer.tool, asked?.id, questionId, question, schema]), schema];
}

const hasFormData = (): boolean => !!form && !form.isEmpty;
const hasJson = (): boolean => dataIn(message.value) !== undefined;

/** A task that is running, or was when its call ended, must finish or be canceled first. */
function isFree(): boolean {
  return !!thread && !!offer && !thread.isRunning && (!thread.open || thread.open.metadata.question !== undefined);
}

function canSend(): boolean {
  const hasContent = message.value.trim() || hasFormData() || thread?.draft.files.some((file) => !whyNotAttached(file));
  // A form may have nothing but defaults.
  return isFree() && !!(hasContent || (asked && form)) && !(hasFormData() && hasJson());
}

function send(outgoing: Outgoing): ReturnType<Thread["send"]> | undefined {
  if (!isFree()) return;
  following = tried = true;
  message.focus();
  return thread!.send(offer!, outgoing);
}

/** Sends the draft, and puts it back if the agent refuses it or fails. */
async function submit(): Promise<void> {
  if (!thread || !offer || !canSend()) return;
  const [to, skill, { draft }, sent] = [thread, offer, thread, form];
  const { text, files } = draft;
  const needsForm = sent && !hasJson() && (hasFormData() || asked);
  const data = needsForm ? await sent.read() : dataIn(text);
  if (needsForm && data === undefined) return;
  const [key] = formOf(to, skill);
  Object.assign(draft, { text: "", files: [] }).forms.delete(key);
  const words = needsForm || data === undefined ? text.trim() : "";
  const result = await send({ text: words, data, files: files.filter((file) => !whyNotAttached(file)) });

  if (!result) return;
  const { isError, faults, metadata: { code, next, schema } = {} } = result;
  const goesOn = code === "ABORTED" || next?.waitFor || (next && !code);
  if (faults.length === 0 && (!isError || goesOn)) return;
  draft.text = [text, draft.text].filter(Boolean).join("\n");
  draft.files = [...files, ...draft.files];
  // An agent that finds fault with the data asks for it again, which is a new question with the same form.
  const isAskedAgain = faults.length > 0 &&
    JSON.stringify(schema?.properties) === JSON.stringify(sent?.schema.properties);
  if (sent) draft.forms.set(isAskedAgain ? formOf(to, skill)[0] : key, sent);
  update();
  sent?.showFaults(faults);
}

function welcome(): HTMLElement[] {
  if (!offer) {
    return [make("h3", "", "No agent yet"), make("p", "", "Once an agent is ready, you can talk to it here.")];
  }
  const examples = offer.examples.slice(0, MAX_EXAMPLES).map((example) => {
    const data = dataIn(example);
    return button(make("span", "clamp", example), () => send({ text: data ? "" : example, data, files: [] }));
  });
  const title = make("h3", "clamp", examples.length > 0 ? "Try an example" : "Send a first message");
  return [title, make("p", "clamp", offer.description), make("div", "", ...examples)];
}

/** What the user should know before they send. */
function warning(): string {
  if (thread?.hasBegun && !offer) return "This agent cannot be called now. Its row says why.";
  if (hasJson() && hasFormData()) return "Only one can be sent as data: empty the form, or remove the JSON.";
  const left = isFree() && !asked && thread?.open?.offer.name;
  if (left) return `“${left}” is waiting for your answer. A message to “${offer?.name}” cancels that task.`;
  return hasJson() ? "This is JSON, so it will be sent as data." : "";
}

function update(): void {
  const askedBefore = asked;
  asked = offer && thread?.askedBy(offer);
  form = offer && thread?.draft.formFor(...formOf(thread, offer));
  showDraft(thread?.draft ?? new Draft(), form);
  const isBusy = !!thread?.isRunning || !!thread?.open;
  const begun = !!thread?.hasBegun;
  byId("welcome").hidden = begun && (tried || isBusy);
  byId("welcome").classList.toggle("later", begun);
  byId("restart").hidden = !begun;
  byId("cancel").hidden = !isBusy;
  byId("wait").hidden = !thread?.open?.metadata.next?.waitFor;
  // Send stays where it is, so that the second click of a double click cannot land on Cancel.
  byId("send").textContent = asked ? "Answer" : "Send";
  byId("composer-note").textContent = warning();
  byId<HTMLButtonElement>("send").disabled = !canSend();
  message.disabled = byId<HTMLButtonElement>("attach").disabled = !offer;
  const example = !isBusy && offer?.examples[0]?.slice(0, 60);
  const answer = form ? "Note (optional)" : "Your answer";
  message.placeholder = asked ? answer : example ? `Such as “${example}”` : "Message";
  // The cursor moves to a new question's form, unless the user is busy with something else.
  const isIdle = document.activeElement === message && !message.value;
  if (asked && asked !== askedBefore && isIdle) form?.element.querySelector<HTMLElement>("input, select")?.focus();
}

/** Shows a thread, whose next task goes to `chosen`. With neither, shows that there is no agent. */
export function showChat(shown?: Thread, chosen?: Offer, focus = false): void {
  [thread, offer] = [shown, chosen];
  if (thread) thread.onChange = update;
  byId("chat-title").textContent = [thread?.agent?.name, offer?.name].filter(Boolean).join(" · ") || "Conversation";
  byId("chat-about").replaceChildren(...offer ? ["Tool ", make("code", "", offer.tool)] : []);
  byId("welcome").replaceChildren(...welcome());
  // Putting the same log back would undo its scrolling.
  if (!thread?.log.isConnected) byId("thread").replaceChildren(...thread ? [thread.log] : []);
  following = true;
  tried = false;
  update();
  if (focus) message.focus();
}

/** Keeps the end of the conversation in view, unless the user has scrolled up. */
function followTheEnd(): void {
  let lastTop = 0;
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    // Only scrolling up stops it: the text may have grown since this event was due.
    following = scrollHeight - scrollTop - clientHeight < FOLLOW_PX || (following && scrollTop >= lastTop);
    lastTop = scrollTop;
  });
  // Whoever opens the inspector wants to read it from its top.
  scroller.addEventListener("click", ({ target }) => following &&= !(target as Element).closest("summary"));
  const follow = new ResizeObserver(() => following && scroller.scrollTo(0, scroller.scrollHeight));
  for (const element of [scroller, ...scroller.children]) follow.observe(element);
}

export function startChat(): void {
  startComposer(update, submit);
  // Anywhere else, and at a question, Esc is as likely to be meant for a list, a warning or an edit.
  for (const element of [message, scroller]) {
    element.addEventListener("keydown", ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing && thread?.isRunning) thread.cancel();
    });
  }
  for (const [id, action] of [["cancel", "cancel"], ["wait", "keepWaiting"], ["restart", "restart"]] as const) {
    byId(id).addEventListener("click", (event) => {
      // The second click of a double click was meant for whatever was here before.
      if (event.detail > 1) return;
      thread?.[action]();
      // The button is about to be hidden.
      message.focus();
    });
  }
  followTheEnd();
  showChat();
}
