import { CallcardError } from "../../lib/errors.ts";
import { settlesWithin } from "../../lib/notifier.ts";

const STORE_MS = 3000;

/**
 * The answer to `GET /health`. Anyone may ask, so it gives no reason beyond its status. `readUnknownTask` asks the store
 * for a task that does not exist.
 */
export async function healthResponse(isStopping: boolean, readUnknownTask: () => Promise<unknown>): Promise<Response> {
  let status = "ok";
  if (isStopping) status = "stopping";
  else if (!await answers(readUnknownTask())) status = "store-unavailable";
  return Response.json({ status }, { status: status === "ok" ? 200 : 503, headers: { "cache-control": "no-store" } });
}

async function answers(read: Promise<unknown>): Promise<boolean> {
  const outcome = read.then(() => true, (error) => error instanceof CallcardError && error.code === "TASK_NOT_FOUND");
  return await settlesWithin(outcome, STORE_MS) && await outcome;
}
