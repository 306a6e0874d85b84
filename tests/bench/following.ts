import { SHAPES, toolWithStream } from "../client/streams.ts";
import { check, cpuMs, growth } from "./measure.ts";

/** The caller's CPU time for streams of every shape, at a usual length and at ten times it. */
export async function shapes() {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    const tools = { 500: await toolWithStream(shape, 500), 5000: await toolWithStream(shape, 5000) };
    const call = async (tool) => check(name, (await tool.execute({ task: "go" }, { onEvent() {} })).isError, false);
    rows.push(await growth(`Calling, with ${name}, steps`, 500, (steps) => cpuMs(() => call(tools[steps]))));
  }
  return rows;
}
