// `deno task chat [PORT] [DATABASE]`: serves the page and its chat on loopback.
import { startChat } from "./server.ts";

const folder = import.meta.dirname;
const [port = "4242", database = `${folder}/chat.sqlite`] = Deno.args;

const bundled = await new Deno.Command(Deno.execPath(), {
  args: ["bundle", "--quiet", "--config", "packages.json", "--platform", "browser", "page/app.tsx"],
  cwd: folder,
  stderr: "inherit",
}).output();
if (!bundled.success) Deno.exit(bundled.code);

const files = new Map([
  ["/", { type: "text/html", body: await Deno.readFile(`${folder}/page/index.html`) }],
  ["/style.css", { type: "text/css", body: await Deno.readFile(`${folder}/page/style.css`) }],
  ["/app.js", { type: "text/javascript", body: bundled.stdout }],
]);
const chat = await startChat(database);

function respond(request: Request): Response | Promise<Response> {
  const { hostname, pathname } = new URL(request.url);
  // Any site can point a name of its own at this address, and would then count as the same origin.
  if (hostname !== "127.0.0.1" && hostname !== "localhost") return new Response("Use 127.0.0.1", { status: 403 });
  // This stands for your own sign-in: each browser is a user.
  const user = /(?:^|; )chat-user=([\w-]+)/.exec(request.headers.get("cookie") ?? "")?.[1];
  const file = files.get(pathname);
  if (!file) return user ? chat(request, { id: user }) : new Response("Reload the page to sign in", { status: 401 });
  const headers = {
    "content-type": `${file.type}; charset=UTF-8`,
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "set-cookie": `chat-user=${user ?? crypto.randomUUID()}; Path=/; HttpOnly; SameSite=Lax; Max-Age=31536000`,
  };
  return new Response(file.body, { headers });
}

try {
  Deno.serve({
    hostname: "127.0.0.1",
    port: Number(port),
    onListen: ({ port }) => console.log(`The chat is at http://127.0.0.1:${port} (Ctrl-C stops it)`),
  }, respond);
} catch (error) {
  console.error(`Cannot listen on port "${port}": ${(error as Error).message}; try "deno task chat 4243"`);
  Deno.exit(1);
}
