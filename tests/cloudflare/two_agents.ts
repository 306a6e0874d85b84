// A Worker with two agents, of which "it" has been left with the binding that leads to the objects of "hr".
import { createToolkit } from "../../mod.ts";
import { durableAgent } from "../../src/adapters/cloudflare/mod.ts";

const [hr, it] = ["hr", "it"].map((name) =>
  durableAgent(async () => ({
    toolkit: await createToolkit({ skills: [{ name: "who", description: "Says who", run: () => name }] }),
    a2a: { name, basePath: name },
    auth: () => ({ id: "ann" }),
  }))
);

export const Shard = hr.Shard;
export default { fetch: (request, ...rest) => (request.url.endsWith("/hr") ? hr : it).fetch(request, ...rest) };
