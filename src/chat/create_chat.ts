// A chat's routes.
import { CallcardError, ConfigError } from "../lib/errors.ts";
import { bytesOf } from "../protocol/file_content.ts";
import { memoryStore } from "../stores/memory.ts";
import { keeperOf } from "../tool/files/keeper.ts";
import type { Caller } from "../tool/tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { type AiPackage, messageOfChunks, type RunModel } from "./ai_package.ts";
import { ChunkFeed } from "./chunk_feed.ts";
import { approvalsIn, invalid, newExchange, type Posted, readPosted } from "./posted.ts";
import { type Approval, ReplyRun } from "./reply_run.ts";
import { type ChatExchange, type ChatStore, SavedChat } from "./saved_chat.ts";

/** Options of `createChat`. */
export interface ChatOptions<ModelMessage> {
  /** The package: `import * as ai from "ai"`. */
  ai: AiPackage<ModelMessage>;
  /** Runs the model: `(call) => ai.streamText({ ...call, model })`. */
  respond: RunModel<ModelMessage>;
  /** Keeps the chats and their files. Default: in memory. */
  store?: ChatStore;
  /** The path that the page posts to. Default: `/api/chat`, as in `useChat`. */
  basePath?: string;
  /** The most bytes in a request, in which an upload takes a third more than its size. Default: 16 MiB. */
  requestBytes?: number;
  /** Told of a failure whose reason the page is not given. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

/**
 * Answers a request under `basePath`, for the user whom your own sign-in found.
 *
 * - `POST /` takes a new, edited or regenerated message, or an answer.
 * - `GET /ID` gives the chat's messages, and `GET /ID/stream` its latest reply again.
 * - `POST /ID/stop` stops the reply.
 * - `GET /ID/files/…` downloads a file.
 */
export type ChatHandler = (request: Request, caller: Caller) => Promise<Response>;

const STATUSES = new Map([["INVALID_ARGUMENTS", 400], ["CHAT_CHANGED", 409], ["LIMIT_EXCEEDED", 413]]);
const PRIVATE = { "cache-control": "no-store" };
const CHAT_ID = /^[\w-]{1,200}$/;

const changed = (why: string): CallcardError => new CallcardError("CHAT_CHANGED", `${why}; reload the page`);

/** Whatever a file holds, it is saved and never run as a page of this origin. */
async function download(chat: SavedChat, link: string): Promise<Response> {
  const { raw, filename = "file" } = await chat.fileAt(link) ?? {};
  if (raw === undefined) return new Response("This file is not kept", { status: 404 });
  const name = encodeURIComponent(filename.toWellFormed()).replace(
    /['()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  const type = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };
  const headers = { ...PRIVATE, ...type, "content-disposition": `attachment; filename*=UTF-8''${name}` };
  return new Response(bytesOf(raw), { headers });
}

/**
 * Makes the server of a chat in which a model uses the toolkit's tools.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { createChat } from "@callcard/a2a/chat";
 * import * as ai from "ai";
 *
 * const toolkit = await createToolkit({ mcpConfig: { agents: {} } });
 * const chat = createChat(toolkit, { ai, respond: (call) => ai.streamText({ ...call, model: "openai/gpt-5" }) });
 * const response = await chat(new Request("https://example.com/api/chat/first"), { id: "ann" });
 * console.log(await response.json()); // [], since this chat has no messages yet
 * ```
 */
export function createChat<ModelMessage>(toolkit: Toolkit, options: ChatOptions<ModelMessage>): ChatHandler {
  const { ai, respond, store = memoryStore(), requestBytes = 2 ** 24, onError = console.error } = options ?? {};
  if (typeof ai?.toUIMessageStream !== "function" || typeof respond !== "function") {
    const needs =
      '"ai", from import * as ai from "ai" (version 7), and "respond": (call) => ai.streamText({ ...call, model })';
    throw new ConfigError("INVALID_OPTION", `createChat needs ${needs}`);
  }
  const basePath = (options.basePath ?? "/api/chat").replace(/\/$/, "");
  const setup = { toolkit, ai, respond, onError };
  /** The replies that this process is working on, by their chats' keys. */
  const live = new Map<string, { reply: ReplyRun<ModelMessage>; done: Promise<void> }>();

  function chatOf(caller: Caller, id: string): SavedChat {
    if (!CHAT_ID.test(id)) throw invalid("A chat's id is up to 200 ASCII letters, digits, _ or -");
    return new SavedChat(store, caller, id, `${basePath}/${id}`);
  }

  /** Starts work on an exchange. The write takes the chat from any other process, which stops at its own next write. */
  function start(chat: SavedChat, exchange: ChatExchange, approvals: Approval[] = []): ReplyRun<ModelMessage> {
    if (live.has(chat.key)) throw changed("This chat is still answering");
    const reply = new ReplyRun(setup, chat, exchange);
    Object.assign(chat.state, { latestId: exchange.replyId, isRunning: true });
    const done = reply.run(approvals).then(() => {
      live.delete(chat.key);
      reply.feed.end();
    });
    live.set(chat.key, { reply, done });
    return reply;
  }

  /** Starts on what a page has posted, although an earlier process may have left another reply unfinished. */
  async function moveOn(chat: SavedChat, exchange: ChatExchange, approvals?: Approval[]): Promise<Response> {
    const { latest } = chat;
    if (chat.state.isRunning && latest && latest !== exchange) await new ReplyRun(setup, chat, latest).abandon();
    return start(chat, exchange, approvals).feed.follow(false);
  }

  async function post(chat: SavedChat, { message, replaces }: Posted): Promise<Response> {
    if (live.has(chat.key)) throw changed("This chat is still answering");
    await chat.load();
    const { exchanges } = chat.state;
    if (!message.isUser) {
      const exchange = exchanges.find(({ replyId }) => replyId === message.id);
      const approvals = exchange
        ? approvalsIn(message, await messageOfChunks(ai, exchange.replyId, exchange.reply))
        : [];
      if (!exchange || !approvals.length) throw changed("That question is not open, so nothing was sent");
      return await moveOn(chat, exchange, approvals);
    }
    const at = exchanges.findIndex((exchange) => exchange.message.id === message.id);
    if (at >= 0 && !replaces) throw changed("That message has been sent already");
    const exchange = await newExchange(message, chat, keeperOf(toolkit));
    chat.state.exchanges = [...exchanges.slice(0, at < 0 ? undefined : at), exchange];
    return await moveOn(chat, exchange);
  }

  /** The chat's unfinished reply. If an earlier process left one, this one takes it up. */
  async function takeUp(chat: SavedChat): Promise<ReplyRun<ModelMessage> | undefined> {
    const known = live.get(chat.key);
    if (!known) await chat.load();
    return (known ?? live.get(chat.key))?.reply ?? (chat.state.isRunning ? start(chat, chat.latest!) : undefined);
  }

  async function resume(chat: SavedChat): Promise<Response> {
    const reply = await takeUp(chat);
    if (reply) return reply.feed.follow(true);
    if (!chat.latest) return new Response(null, { status: 204 });
    // The reply may have ended since the page loaded its messages.
    const feed = new ChunkFeed(chat.latest);
    feed.end();
    return feed.follow(true);
  }

  async function stop(chat: SavedChat): Promise<Response> {
    (await takeUp(chat))?.stop();
    await live.get(chat.key)?.done;
    return new Response(null, { status: 204 });
  }

  async function messages(chat: SavedChat): Promise<Response> {
    await chat.load();
    const exchanges = chat.state.exchanges.map(async ({ message, replyId, reply }) => [
      message,
      await messageOfChunks(ai, replyId, reply),
    ]);
    return Response.json((await Promise.all(exchanges)).flat(), { headers: PRIVATE });
  }

  async function route(request: Request, caller: Caller): Promise<Response> {
    const path = `${new URL(request.url).pathname}/`;
    const [id, action] = path.startsWith(`${basePath}/`) ? path.slice(basePath.length + 1).split("/") : [];
    const wanted = `${request.method} ${id === "" ? "" : `:id/${action}`}`;
    // Another site's form can post with the user's cookie, but not as JSON.
    if (request.method === "POST" && !/^application\/json\b/i.test(request.headers.get("content-type") ?? "")) {
      throw invalid("A POST must have the content type application/json");
    }
    if (wanted === "GET :id/") return await messages(chatOf(caller, id));
    if (wanted === "GET :id/stream") return await resume(chatOf(caller, id));
    if (wanted === "GET :id/files") return await download(chatOf(caller, id), path);
    if (wanted === "POST :id/stop") return await stop(chatOf(caller, id));
    if (wanted !== "POST ") return new Response(`Not found; the chat's "basePath" is ${basePath}`, { status: 404 });
    const posted = await readPosted(request, requestBytes);
    return await post(chatOf(caller, posted.chatId), posted);
  }

  return async (request, caller) => {
    if (!caller?.id) {
      throw new ConfigError("INVALID_OPTION", "A chat needs to know its user: call it with (request, { id })");
    }
    return await route(request, caller).catch((error) => {
      const status = error instanceof CallcardError && STATUSES.get(error.code);
      if (!status) onError(error);
      return new Response(status ? error.message : "The server could not do that", { status: status || 500 });
    });
  };
}
