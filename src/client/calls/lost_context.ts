// An agent that takes only the context ids that it gave may lose them, in a restart or with time. A2A has no error for that.
import { CallcardError } from "../../lib/errors.ts";

const GONE = "(unknown|invalid|expired|no such|not found|not exist)";
const SAYS_SO = new RegExp(`${GONE}\\W{1,3}context|context.{0,80}${GONE}`, "i");

/** Whether an agent's error says that it does not know a message's context. */
export function namesLostContext(error: unknown): boolean {
  return error instanceof CallcardError && SAYS_SO.test(error.answered ?? "");
}

/** Whether a message did not run, and its context may be the reason. Only sending it without one can tell. */
export function mayRefuseContext(error: unknown): boolean {
  if (!(error instanceof CallcardError) || error.sent !== false) return false;
  const { code, status = 0 } = error;
  const isAboutIds = code === "HTTP_ERROR"
    ? [400, 404, 410, 422].includes(status)
    : /^(INVALID_PARAMS|TASK_NOT_FOUND)$/.test(code);
  return isAboutIds || namesLostContext(error);
}
