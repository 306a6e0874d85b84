export * from "./schema/standard.ts";
