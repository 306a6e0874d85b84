import type { Conversation, ToolContext, ToolMetadata, ToolResult } from "@callcard/a2a";
import { isTerminal } from "../../../../src/protocol/task.ts";
import { dataArguments, sendAnswer } from "../../../../src/tool/converse.ts";
import { button, make } from "../dom.ts";
import type { LoadedAgent, Offer } from "../setup/load_agent.ts";
import { Draft } from "./composer.ts";
import type { Fault } from "./faults.ts";
import { showFile, showPart } from "./parts.ts";
import { Reply } from "./reply.ts";

/** What the user sends. */
export interface Outgoing {
  text: string;
  data?: unknown;
  files: File[];
}

/** How a message fared. */
export type Outcome = ToolResult & { faults: Fault[] };

/** A task that outlived its call: it asked a question, or was still running when the call ended. */
export interface OpenTask {
  id: string;
  offer: Offer;
  reply: Reply;
  metadata: ToolMetadata;
}

/** What outlasts a reload: ids, and nothing that was said. */
interface Saved {
  conversation: Conversation;
  /** The latest task, until the page has seen it end. It has no `id` until its agent names it. */
  unfinished?: { tool: string; id?: string };
}

/** The conversation with one agent, whichever of its skills each message goes to. */
export class Thread {
  readonly log = Object.assign(make("div", "log"), { role: "log" });
  readonly draft = new Draft();
  /** Called when `isRunning` or `open` may have changed. */
  onChange = (): void => {};
  open?: OpenTask;
  /** As it was last loaded, so that a task goes on with a corrected token. */
  agent?: LoadedAgent;
  readonly #key: string;
  #saved: Saved;
  #running?: AbortController;

  /** `key` is where it is stored. */
  constructor(key: string) {
    this.#key = key;
    const json = sessionStorage.getItem(key);
    this.#saved = json ? JSON.parse(json) : { conversation: {} };
    if (json) this.#tell("The page was reloaded, so earlier messages are gone from it. The conversation goes on.");
  }

  get hasBegun(): boolean {
    return this.log.hasChildNodes();
  }

  get isRunning(): boolean {
    return !!this.#running;
  }

  /** The tool of the task that is running or open. */
  get lastTool(): string | undefined {
    return this.#saved.unfinished?.tool;
  }

  /** Takes the loaded agent. The first time, finds the task that a reload cut short. */
  connect(agent: LoadedAgent): void {
    const { tool, id } = !this.agent && this.#saved.unfinished || {};
    this.agent = agent;
    if (!tool) return;
    if (!id) return this.#tell("The agent had not named the last message’s task, so its reply cannot be found.");
    const offer = agent.offers.find((offer) => offer.tool === tool) ?? agent.offers[0];
    this.#call(offer, undefined, async (ctx) => {
      const found = (await agent.toolkit.pending(ctx)).find(({ metadata }) => metadata.taskId === id);
      // A wait follows a task that is running, and gives the answer of one that ended meanwhile.
      return found?.metadata.question !== undefined ? found : agent.toolkit.execute(offer.tool, { waitFor: id }, ctx);
    }, id);
  }

  /** The open task, if it has a question that a message to this skill would answer. */
  askedBy(offer: Offer): OpenTask | undefined {
    return this.open?.metadata.question !== undefined && this.open.offer.tool === offer.tool ? this.open : undefined;
  }

  /** Answers this skill's question if it has one. Otherwise cancels any open task, and starts a new one. */
  send(offer: Offer, { text, data, files }: Outgoing): Promise<Outcome | undefined> {
    const parts = [...text ? [{ text }] : [], ...data === undefined ? [] : [{ data }]].map((part) => showPart(part));
    const attached = files.map((file) => showFile(file, { filename: file.name, mediaType: file.type }));
    this.log.append(make("div", "mine", ...parts, ...attached));
    const args = { ...dataArguments(data), task: text, files };
    const { toolkit } = this.agent!;
    const asked = this.askedBy(offer);
    if (!asked) {
      this.#leave();
      return this.#call(offer, undefined, (ctx) => toolkit.execute(offer.tool, args, ctx));
    }
    asked.reply.setState("Asked", "plain");
    const question = { replyTo: asked.id, questionId: asked.metadata.questionId };
    return this.#call(offer, asked, (ctx) => {
      const answer = { args, isPerson: true };
      return sendAnswer((args, more) => toolkit.execute(offer.tool, args, { ...ctx, ...more }), question, answer);
    });
  }

  keepWaiting(): void {
    const { open, agent } = this;
    if (!open || !agent) return;
    open.reply.setState("Waited", "plain");
    this.#call(open.offer, open, (ctx) => agent.toolkit.execute(open.offer.tool, { waitFor: open.id }, ctx));
  }

  cancel(): void {
    this.#running?.abort();
    if (this.open) this.#cancelTask(this.open);
  }

  restart(): void {
    this.#leave();
    this.#running = undefined;
    this.#saved = { conversation: {} };
    sessionStorage.removeItem(this.#key);
    this.log.replaceChildren();
    this.onChange();
  }

  #tell(text: string): void {
    this.log.append(make("p", "note", text));
  }

  #save(unfinished = this.#saved.unfinished): void {
    sessionStorage.setItem(this.#key, JSON.stringify(Object.assign(this.#saved, { unfinished })));
  }

  #setOpen(open?: OpenTask): void {
    this.open = open;
    this.#saved.unfinished = open && { tool: open.offer.tool, id: open.id };
    this.#save();
    this.onChange();
  }

  /** Goes on without waiting to hear whether the task was canceled. */
  #leave(): void {
    this.cancel();
    this.open = undefined;
  }

  async #cancelTask(task: OpenTask): Promise<void> {
    const { id, offer, reply } = task;
    const { toolkit } = this.agent!;
    reply.setState("Canceling", "busy");
    // Any of an agent's tools can cancel any of its tasks.
    const { isError, output, metadata } = await toolkit.tools()[0].cancel!(id, { ...this.#saved });
    const again = this.open === task ? [] : [button(`Cancel “${offer.name}” again`, () => this.#cancelTask(task))];
    if (isError) return reply.setState("Not canceled", "bad", output, ...again);
    reply.setState(metadata?.state === "canceled" ? "Canceled" : "Asked to cancel", "plain");
    if (this.open === task) this.#setOpen();
  }

  /** Shows one call. Gives nothing if the conversation has been started afresh meanwhile. */
  async #call(
    offer: Offer,
    before: OpenTask | undefined,
    run: (ctx: ToolContext) => Promise<ToolResult>,
    knownId = before?.id,
  ): Promise<Outcome | undefined> {
    const running = this.#running = new AbortController();
    const reply = new Reply(this.agent!, offer, before?.reply);
    const unfinished = { tool: offer.tool, id: knownId };
    const save = (): unknown => this.#running === running && this.#save(unfinished);
    this.open = undefined;
    this.log.append(reply.element);
    this.onChange();
    save();

    const result = await run({
      conversation: this.#saved.conversation,
      onConversation: save,
      signal: running.signal,
      onEvent(event): void {
        reply.update(event);
        if (event.type !== "status" || !event.taskId || event.taskId === unfinished.id) return;
        unfinished.id = event.taskId;
        save();
      },
    });
    if (this.#running !== running) return;
    this.#running = undefined;
    const faults = reply.finish(result);
    const { metadata = {} } = result;
    const { taskId: id, next, state, code } = metadata;
    if (!id || code === "TASK_NOT_FOUND" || (state && isTerminal(state))) this.#setOpen();
    // The answer did not reach the agent, so its task stands as it did.
    else if (before && !next && (!state || state === before.metadata.state)) this.#setOpen(before);
    // Whatever ended the call, such as a cancel that failed, the task can still be waited for or canceled.
    else this.#setOpen({ id, offer, reply, metadata: { next: { waitFor: id }, ...metadata } });
    return { ...result, faults };
  }
}
