// Today's Worker for the shop. The binding TEST is its bank.
import * as callcard from "../../../mod.ts";
import { durableAgent } from "../../../src/adapters/cloudflare/mod.ts";
import { shopOf } from "./shop.ts";

const agent = durableAgent((env) => shopOf(callcard, (url, init) => env.TEST.fetch(url, init)));

export const Shard = agent.Shard;
export default { fetch: agent.fetch };
