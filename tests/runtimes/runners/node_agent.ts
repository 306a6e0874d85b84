// Serves the scripted agent with Node's adapter, and prints its URL. Anything uncaught ends the process.
import { createToolkit } from "../../../mod.ts";
import { serve } from "../../../src/adapters/node.ts";
import { scripted } from "../../server/kit.ts";

const toolkit = await createToolkit({ skills: [scripted] });
console.log((await serve(toolkit, 0, { limits: { requestBytes: 150_000 } })).url);
