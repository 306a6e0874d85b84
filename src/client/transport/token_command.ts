import { tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { Redactor } from "../../http/redactor.ts";
import { renewalTime, type Token } from "../../http/token_cache.ts";
import { runProgram } from "../../platform/run_program.ts";
import { RemoteError } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";

const MAX_ERROR_LENGTH = 1000;
/** Printable ASCII, without the spaces, quotes and braces that would show it to be a message or JSON. */
const TOKEN = /^[!#-&(-z|~]+$/;

/** How long a JWT has left. Any other token does not say, and is kept until it is refused. */
function lifeMsOf(token: string): number {
  try {
    const claims = tryParse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/")));
    return Number(Object(claims).exp) * 1000 - Date.now() || Infinity;
  } catch {
    return Infinity;
  }
}

/** Runs an entry's `tokenCommand`. An error quotes the program's standard error, and never its output. */
export async function runTokenCommand(config: AgentConfig, command: string[], signal: AbortSignal): Promise<Token> {
  const words = command.map((word) => config.secrets.expand(word, '"tokenCommand"'));
  const { stdout, stderr, failure } = await runProgram(words, signal);
  const token = stdout.trim().replace(/^bearer +/i, "");
  if (!failure && TOKEN.test(token)) {
    return { header: `Bearer ${token}`, renewAt: renewalTime(lifeMsOf(token)) };
  }
  // A program in a verbose mode repeats its token on standard error.
  const printed = new Redactor();
  for (const word of stdout.split(/[\s"',]+/)) printed.hide(word, 8);
  const said = config.inErrors.redact(printed.redact(stderr)).trim().slice(-MAX_ERROR_LENGTH);
  const why = failure ?? (token ? "must print the token alone, on one line" : "printed no token");
  const reason = `"tokenCommand" ${quote(command[0])} ${why}${said && `; it said ${JSON.stringify(said)}`}`;
  throw new RemoteError("TOKEN_COMMAND_FAILED", reason);
}
