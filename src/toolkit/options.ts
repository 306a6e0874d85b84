export type { ToolkitOptions } from "./toolkit.ts";
