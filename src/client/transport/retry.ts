export { isRetryable, wasUnsent } from "../errors.ts";
