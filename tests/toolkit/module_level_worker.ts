// A Worker whose toolkits are made at the top of its module. `/locked/…` and `/plain/…` choose between them.
import { createToolkit } from "@callcard/a2a";

const { mcpConfig, lock } = globalThis.OPTIONS;
const toolkits = { locked: await createToolkit({ mcpConfig, lock }), plain: await createToolkit({ mcpConfig }) };

const actions = {
  call: async (toolkit) => (await toolkit.execute("Bill_ask", { task: "?" })).output,
  list: (toolkit) => toolkit.tools().map(({ name }) => name).sort().join(),
  refresh: (toolkit) => toolkit.refresh().then(() => "refreshed"),
};

export default {
  async fetch(request, env) {
    const [, name, action, leaves] = new URL(request.url).pathname.split("/");
    const work = Promise.resolve(toolkits[name]).then(actions[action]).catch(({ code }) => code);
    // The request ends, and takes its load with it, once the test says that the card has been asked for.
    return leaves ? await env.ASKED.fetch("http://test/") : new Response(await work);
  },
};
