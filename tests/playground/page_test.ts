// One test, so that every step shares one server and one browser.
import { playgroundTest } from "./page.ts";
import chat from "./steps/chat.ts";
import content from "./steps/content.ts";
import drafts from "./steps/drafts.ts";
import inspector from "./steps/inspector.ts";
import recovery from "./steps/recovery.ts";
import setup from "./steps/setup.ts";

playgroundTest("the playground", { ...setup, ...chat, ...content, ...drafts, ...inspector, ...recovery });
