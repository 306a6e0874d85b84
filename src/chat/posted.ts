// Reads what `useChat` posts. Of the page's history, only a new message or the answers to open questions are used.
import { readerOf, utf8 } from "../http/body.ts";
import { CallcardError } from "../lib/errors.ts";
import { isObject, type JsonObject, listOf, textOf, tryParse } from "../lib/json.ts";
import type { Part } from "../protocol/message.ts";
import { nameUploads } from "../tool/files/for_model.ts";
import type { FileKeeper } from "../tool/files/keeper.ts";
import { showFile } from "../tool/show_file.ts";
import type { PageMessage } from "./ai_package.ts";
import type { Approval } from "./reply_run.ts";
import type { ChatExchange, SavedChat } from "./saved_chat.ts";

export interface Posted {
  chatId: string;
  message: { id: string; isUser: boolean; parts: JsonObject[] };
  /** Whether the message is meant to take the place of the one with its id. */
  replaces: boolean;
}

const UPLOAD = /^(https?:\/\/|data:[^,]*;base64,[\w+/=-]*$)/i;

export function invalid(message: string): CallcardError {
  return new CallcardError("INVALID_ARGUMENTS", message);
}

export async function readPosted(request: Request, maxBytes: number): Promise<Posted> {
  const reader = readerOf(request.body ?? new Blob().stream());
  const decode = utf8(false);
  let text = "";
  for (let size = 0, bytes; (bytes = await reader.read()); text += decode(bytes)) {
    if ((size += bytes.length) <= maxBytes) continue;
    reader.close();
    throw new CallcardError("LIMIT_EXCEEDED", `The message is over the chat's "requestBytes" of ${maxBytes}`);
  }
  const { id, messages, messageId, trigger }: JsonObject = Object(tryParse(text));
  const all = listOf(messages).filter(isObject);
  const message = all.find((message) => messageId && message.id === messageId) ?? all.at(-1);
  if (!textOf(id) || !textOf(message?.id)) throw invalid('The body must be JSON with the chat\'s "id" and "messages"');
  return {
    chatId: String(id),
    message: {
      id: String(message!.id),
      isUser: message!.role === "user",
      parts: listOf(message!.parts).filter(isObject),
    },
    replaces: trigger === "regenerate-message" || messageId === message!.id,
  };
}

/** The answers in a posted message to what the server's own copy of it has open. */
export function approvalsIn({ parts }: Posted["message"], own: PageMessage): Approval[] {
  return own.parts.filter(({ state }) => state === "approval-requested").flatMap(({ approval }) => {
    const { id, approved, reason } = parts.map((part) => Object(part.approval)).find(({ id }) => id === approval?.id) ??
      {};
    return typeof approved === "boolean" ? [{ id, approved, reason: textOf(reason) }] : [];
  });
}

async function uploadOf({ url, filename, mediaType }: JsonObject, chat: SavedChat): Promise<Part> {
  if (UPLOAD.test(String(url))) return { url: String(url), filename: textOf(filename), mediaType: textOf(mediaType) };
  // A message that is edited or sent again has the links that it was given in place of its uploads.
  const kept = await chat.fileAt(String(url));
  if (kept) return kept;
  throw invalid('A file\'s "url" must be a base64 data: URL, an http(s) link, or that of a file this chat still keeps');
}

/** An exchange for a user's message. Its uploads are stored and named, and the page is left with links to them. */
export async function newExchange(
  { id, parts }: Posted["message"],
  chat: SavedChat,
  keeper: FileKeeper,
): Promise<ChatExchange> {
  const text = parts.map((part) => part.type === "text" && textOf(part.text)).filter(Boolean).join("\n");
  const uploads = await Promise.all(parts.filter(({ type }) => type === "file").map((part) => uploadOf(part, chat)));
  if (!text.trim() && !uploads.length) throw invalid("The message has no text and no file");
  const batch = crypto.randomUUID();
  const named = await nameUploads(uploads, keeper, chat.context(batch));
  const links = await chat.keepFiles(batch, named);
  return {
    message: {
      id,
      role: "user",
      parts: [...links.map((link) => ({ ...link })), ...text ? [{ type: "text", text }] : []],
    },
    prompt: [text, ...named.map((part) => showFile(part))].filter(Boolean).join("\n"),
    replyId: crypto.randomUUID(),
    reply: [],
    calls: [],
  };
}
