/**
 * Serves an agent on Cloudflare Workers: `worker` for short tasks, `durableAgent` for long or multi-turn ones.
 *
 * @module
 */
export { durableAgent } from "./durable_agent.ts";
export { worker } from "./worker.ts";
