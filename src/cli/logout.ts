import { quote } from "../lib/quote.ts";
import { onlyPositional } from "./arguments.ts";
import { chooseAgent } from "./config.ts";
import type { Cli } from "./context.ts";
import { type Login, loginKey, updateLogin } from "./login/login_file.ts";
import { revoke } from "./login/tokens.ts";
import { oneLine } from "./terminal.ts";

export async function run(cli: Cli): Promise<number> {
  const { agent, options: { id, env } } = await chooseAgent(cli, onlyPositional(cli));
  let removed: Login | undefined;
  await updateLogin(cli, loginKey(agent, env), (login) => {
    removed = login;
    return undefined;
  });
  if (!removed) {
    cli.stderr.line(`You were not logged in to ${oneLine(id)}.`);
    return 0;
  }
  const why = await revoke(removed);
  cli.stderr.line(`Logged out of ${oneLine(id)}.`);
  if (why) {
    cli.stderr.warning(
      `The tokens are gone from this machine, but ${quote(removed.issuer)} did not revoke them: ${why}`,
    );
  }
  return 0;
}
