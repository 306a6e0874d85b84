export { agentTools, parseAgentsConfig } from "../../src/client/mod.ts";
