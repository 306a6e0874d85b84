/**
 * The server of a chat whose page uses the AI SDK's `useChat`: approvals, files, Stop and reload.
 *
 * @module
 */

export type { ChatFile, ChatToolOutput } from "./ai_package.ts";
export { type ChatHandler, type ChatOptions, createChat } from "./create_chat.ts";
export type { PersonQuestion } from "../tool/pause.ts";
