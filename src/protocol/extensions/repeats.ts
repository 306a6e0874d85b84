// Callcard's own optional extension. An agent that lists it runs a message once, however often it arrives, provided that
// its `messageId` cannot be guessed. A copy says in the request's `metadata` when the first was sent, and the
// agent refuses it if it could have forgotten by now.
import { isObject, type JsonObject } from "../../lib/json.ts";

export const REPEATS_URI = "urn:callcard:repeats:v1";

/** How long an agent remembers a message. */
export const REPEAT_WINDOW_MS = 600_000;
/** A copy is sent no later than this. The rest of the window allows for its journey, and for clocks that differ. */
const RESEND_WINDOW_MS = REPEAT_WINDOW_MS / 2;
const RANDOM_UUID = /[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}/i;

export function declareRepeats(): JsonObject {
  return { uri: REPEATS_URI, description: "Runs a message once if it is sent again with the same random messageId" };
}

/** Whether only the message's sender can know this id. */
export function isUnguessable(messageId: string): boolean {
  return RANDOM_UUID.test(messageId);
}

/** The request metadata for a copy of a message first sent at `sentAt`, or `undefined` if a copy might run twice. */
export function writeRepeat(extensions: readonly { uri: string }[], sentAt: number): JsonObject | undefined {
  const isRecognised = extensions.some(({ uri }) => uri === REPEATS_URI) && Date.now() - sentAt < RESEND_WINDOW_MS;
  return isRecognised ? { [REPEATS_URI]: { sentAt } } : undefined;
}

/** When a request's message was first sent, in epoch milliseconds, if the request says that it is a copy. */
export function readRepeat(metadata: JsonObject | undefined): number | undefined {
  const repeat = metadata?.[REPEATS_URI];
  return isObject(repeat) && typeof repeat.sentAt === "number" ? repeat.sentAt : undefined;
}
