// Switches off the frameworks' telemetry and cloud look-ups. Import it before any of them, as some read these on load.
Deno.env.set("MASTRA_TELEMETRY_DISABLED", "1");
Deno.env.set("MASTRA_OFFLINE", "true");
Deno.env.set("AWS_EC2_METADATA_DISABLED", "true");
Deno.env.set("METADATA_SERVER_DETECTION", "none");
// Otherwise VoltAgent fetches a list of models as it loads.
Deno.env.set("NODE_ENV", "production");
Deno.env.set("DO_NOT_TRACK", "1");
Deno.env.set("OPENAI_AGENTS_DISABLE_TRACING", "1");
for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"]) {
  Deno.env.delete(name);
}
