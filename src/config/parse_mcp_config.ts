export { parseMcpConfig } from "./parse_config.ts";
