// The server's copy of one user's chat, which is the only one that counts. Each change is a versioned write.
import { CallcardError } from "../lib/errors.ts";
import { withRaw } from "../protocol/file_content.ts";
import type { Part } from "../protocol/message.ts";
import type { Store } from "../stores/store.ts";
import type { HostedContext } from "../tool/hosted.ts";
import type { PersonQuestion } from "../tool/pause.ts";
import type { Caller, Conversation } from "../tool/tool.ts";
import type { ChatFile, Chunk, PageMessage } from "./ai_package.ts";

export type ChatStore = Pick<Store, "getContext" | "putContext">;

/** A tool call that has begun and has no result. */
export interface OpenCall {
  toolCallId: string;
  tool: string;
  taskId?: string;
  /** Set while it waits for a person. */
  asked?: { approvalId: string; question: PersonQuestion };
}

/** A user's message and the reply to it. */
export interface ChatExchange {
  /** As the page shows it, and as the model reads it. */
  message: PageMessage;
  prompt: string;
  replyId: string;
  /** The reply as chunks, which a page that comes back is sent again. */
  reply: Chunk[];
  calls: OpenCall[];
}

// Not an interface, which would not count as JSON.
type ChatState = {
  conversation: Conversation;
  exchanges: ChatExchange[];
  /** The reply that was last worked on, and whether that work has yet to end. */
  latestId?: string;
  isRunning?: boolean;
};

export class SavedChat {
  readonly key: string;
  readonly caller: Caller;
  state: ChatState = { conversation: {}, exchanges: [] };
  readonly #store: ChatStore;
  readonly #filesPath: string;
  #version = 0;
  #saving: Promise<unknown> = Promise.resolve();

  /** `path` is the chat's own, which its files' links start with. */
  constructor(store: ChatStore, caller: Caller, id: string, path: string) {
    this.key = JSON.stringify(["chat", caller.id, id]);
    this.caller = caller;
    this.#store = store;
    this.#filesPath = `${path}/files/`;
  }

  async load(): Promise<void> {
    const record = await this.#store.getContext(this.key);
    if (!record) return;
    this.state = structuredClone(record.value) as ChatState;
    this.#version = record.version;
  }

  get latest(): ChatExchange | undefined {
    return this.state.exchanges.find(({ replyId }) => replyId === this.state.latestId);
  }

  /** Rejects if another request has written since, or an earlier save failed. */
  save(): Promise<unknown> {
    return this.#saving = this.#saving.then(async () => {
      const record = { version: ++this.#version, value: JSON.parse(JSON.stringify(this.state)), owner: this.caller.id };
      if (await this.#store.putContext(this.key, record)) return;
      throw new CallcardError("CHAT_CHANGED", "This chat has gone on elsewhere; reload the page");
    });
  }

  /** A call's context. `batch` names the record in which its files will be kept. */
  context(batch: string): HostedContext {
    const served = { taskId: batch, filesSentTo: (batch: string) => this.files(batch) };
    return { caller: this.caller, conversation: this.state.conversation, callId: batch, served };
  }

  async files(batch: string): Promise<Part[]> {
    return (await this.#store.getContext(this.#filesKey(batch)))?.value.parts as Part[] ?? [];
  }

  /** The file behind a link that `keepFiles` gave, if it is still kept. */
  async fileAt(link: string): Promise<Part | undefined> {
    if (!link.startsWith(this.#filesPath)) return undefined;
    const [batch, index] = link.slice(this.#filesPath.length).split("/");
    return (await this.files(batch))[Number(index)];
  }

  /** Stores files apart from the chat, which is written often, and gives links to them. */
  async keepFiles(batch: string, files: Part[]): Promise<ChatFile[]> {
    const parts = files.map(withRaw);
    const record = { version: 1, value: { parts }, owner: this.caller.id };
    if (parts.length) await this.#store.putContext(this.#filesKey(batch), record);
    return parts.flatMap(({ url = "", raw, filename, mediaType }, index): ChatFile[] => {
      const file = { type: "file" as const, filename, mediaType: mediaType ?? "application/octet-stream" };
      if (raw !== undefined) return [{ ...file, url: `${this.#filesPath}${batch}/${index}` }];
      // A page puts it in a link, where another scheme could run a script.
      return /^https?:\/\//i.test(url) ? [{ ...file, url }] : [];
    });
  }

  #filesKey(batch: string): string {
    return JSON.stringify([...JSON.parse(this.key), batch]);
  }
}
