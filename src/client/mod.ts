/**
 * Only what it takes to call agents, for the smallest bundle. The same functions are in the main entry, with the types
 * that they use.
 *
 * @module
 */
export { agent } from "../config/agent.ts";
export { parseAgentsConfig } from "../config/agent.ts";
export { connect } from "./calls/connect.ts";
export { agentTools } from "./tools/agent_tools.ts";
