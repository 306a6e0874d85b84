// The scripted agent as a Worker.
import { createToolkit } from "../../../mod.ts";
import { worker } from "../../../src/adapters/cloudflare/mod.ts";
import { scripted } from "../../server/kit.ts";

export default worker(async () => ({
  toolkit: await createToolkit({ skills: [scripted] }),
  limits: { requestBytes: 150_000 },
}));
