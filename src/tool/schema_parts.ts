export * from "./schema/parts.ts";
