export { parseAgentsConfig } from "./agent.ts";
