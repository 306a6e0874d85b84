export * from "./schema/lenient.ts";
