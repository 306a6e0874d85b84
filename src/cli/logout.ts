import { messageOf } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { onlyPositional } from "./arguments.ts";
import { chooseAgent } from "./config.ts";
import type { Cli } from "./context.ts";
import { type Login, loginKey, updateLogin } from "./login/login_file.ts";
import { askProvider } from "./login/provider.ts";
import { oneLine } from "./terminal.ts";

/** Asks the provider to end a login. Gives the reason if it may not have. */
async function revoke(login: Login): Promise<string | undefined> {
  if (!login.revocationUrl) return "it offers no way to";
  const token = login.refreshToken ?? login.accessToken;
  return await askProvider(login.revocationUrl, { form: [login, { token }] }).then(() => undefined, messageOf);
}

export async function run(cli: Cli): Promise<number> {
  const { agent, options: { id, env } } = await chooseAgent(cli, onlyPositional(cli));
  let removed: Login | undefined;
  await updateLogin(cli, loginKey(agent, env), (login) => void (removed = login));
  const why = removed && await revoke(removed);
  cli.stderr.line(oneLine(removed ? `Logged out of ${id}.` : `You were not logged in to ${id}.`));
  if (why) {
    cli.stderr.warning(
      `The tokens are gone from this machine, but ${quote(removed!.issuer)} did not revoke them: ${why}`,
    );
  }
  return 0;
}
