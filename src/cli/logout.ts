import { quote } from "../lib/quote.ts";
import { type CommandLine, onlyPositional } from "./arguments.ts";
import { chooseAgent } from "./choose_agent.ts";
import { type Login, loginKey, updateLogin } from "./login/login_file.ts";
import { revoke } from "./login/tokens.ts";
import { oneLine } from "./printable.ts";
import { stderr } from "./terminal.ts";

export async function run(args: CommandLine): Promise<number> {
  const { agent, options: { id, env = {} } } = await chooseAgent(args, onlyPositional(args));
  let removed: Login | undefined;
  await updateLogin(loginKey(agent, env), (login) => {
    removed = login;
    return undefined;
  });
  if (!removed) {
    stderr.line(`You were not logged in to ${oneLine(id)}.`);
    return 0;
  }
  const why = await revoke(removed);
  stderr.line(`Logged out of ${oneLine(id)}.`);
  if (why) {
    stderr.warning(`The tokens are gone from this machine, but ${quote(removed.issuer)} did not revoke them: ${why}`);
  }
  return 0;
}
