/**
 * Tracing with OpenTelemetry: one trace across agents, model calls, tools and MCP.
 *
 * @module
 */
export { otel } from "./otel.ts";
