// The two ends of a sign-in in a browser: opening the page, and the loopback address that it comes back to.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import process from "node:process";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { inputIsTerminal, stderr } from "../terminal.ts";

const CALLBACK_PATH = "/callback";
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };

/** Prints a page's address. Nothing is opened until the user, who has been told whose page it is, asks for it. */
export function offerPage(url: URL): void {
  stderr.line(`\nTo sign in, open:\n${url.href}\n`);
  if (!inputIsTerminal()) return;
  stderr.line("Press Enter to open it in your browser, or Ctrl-C to stop.", "dim");
  process.stdin.once("data", () => {
    const [program, ...args] = OPENERS[process.platform] ?? ["xdg-open"];
    const child = spawn(program, [...args, url.href], { stdio: "ignore", detached: true });
    child.on("error", () => stderr.warning("No browser could be started; open the address yourself"));
    child.unref();
  });
}

export interface Callback {
  redirectUri: string;
  /** The query that the browser came back with. */
  parameters: Promise<URLSearchParams>;
  close(): void;
}

/** Listens on 127.0.0.1. Any page can send the browser there, so a request without `state` is ignored. */
export async function listenForCallback(port: number, state: string): Promise<Callback> {
  let arrived: (parameters: URLSearchParams) => void;
  const parameters = new Promise<URLSearchParams>((resolve) => {
    arrived = resolve;
  });
  const server = createServer((request, response) => {
    const [path, ...query] = (request.url ?? "").split("?");
    const given = new URLSearchParams(query.join("?"));
    const isOurs = path === CALLBACK_PATH && given.get("state") === state;
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    if (!isOurs) return void response.end("This is not the sign-in that Callcard is waiting for.");
    response.end("You can close this tab. Callcard shows the result in your terminal.", () => arrived(given));
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    const fix = "choose another --port, or use --device";
    throw new CallcardError("LISTEN_FAILED", `Cannot listen on 127.0.0.1:${port}: ${messageOf(error)}; ${fix}`);
  }
  const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}${CALLBACK_PATH}`;
  return { redirectUri, parameters, close: () => void server.close() };
}
