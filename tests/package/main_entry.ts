export { agentTools, parseAgentsConfig } from "../../mod.ts";
