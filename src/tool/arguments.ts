export * from "./schema/check.ts";
export { isStandardSchema, toJsonSchema } from "./schema/standard.ts";
