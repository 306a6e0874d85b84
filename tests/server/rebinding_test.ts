import { assertEquals } from "@std/assert";
import { createHandler, createToolkit } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/create_mcp_handler.ts";
import { scripted } from "./kit.ts";

const toolkit = await createToolkit({ skills: [scripted] });

/** The status of a request to `url`, by default from a page at that same origin. */
async function statusOf(handler, url, headers = { origin: url }) {
  const response = await handler(
    new Request(url, {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
    }),
  );
  await response.text();
  await handler.close();
  return response.status;
}

for (const [kind, create] of Object.entries({ A2A: createHandler, MCP: createMcpHandler })) {
  const page = "http://page.test:8080";

  Deno.test(`${kind}: a mounted handler without auth refuses a page that has pointed its own name at it`, async () => {
    for (const url of [page, "http://127.0.0.1.page.test", "http://localhost.page.test"]) {
      assertEquals(await statusOf(create(toolkit), url), 403, url);
    }
    const forwarded = { origin: page, "x-forwarded-host": "page.test:8080" };
    assertEquals(await statusOf(create(toolkit, { trustProxy: true }), "http://localhost", forwarded), 403);
  });

  Deno.test(`${kind}: a mounted handler answers servers, and pages that rebinding cannot explain`, async () => {
    assertEquals(await statusOf(create(toolkit), page, {}), 200);
    for (const url of ["https://page.test", "http://localhost:3000", "http://192.0.2.1:8080", "http://[::1]"]) {
      assertEquals(await statusOf(create(toolkit), url), 200, url);
    }
    for (const options of [{ allowHosts: ["Page.test"] }, { cors: [page] }, { auth: () => ({ id: "ann" }) }]) {
      assertEquals(await statusOf(create(toolkit, options), page), 200);
    }
  });
}
