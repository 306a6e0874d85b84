import process from "node:process";
import { SHAPES, toolWithStream } from "../client/streams.ts";
import { check, ratioRow } from "./measure.ts";

/** The caller's CPU time for streams of every shape, at a usual length and at ten times it. */
export async function shapes() {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    const [few, many] = [await toolWithStream(shape, 500), await toolWithStream(shape, 5000)];
    const cpuMs = async (tool, calls) => {
      const before = process.cpuUsage();
      for (let n = 0; n < calls; n++) {
        check(name, (await tool.execute({ task: "go" }, { onEvent() {} })).isError, false);
      }
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 1000 / calls;
    };
    await cpuMs(few, 5);
    const figures = [[], []];
    for (let round = 0; round < 3; round++) {
      figures[0].push(await cpuMs(many, 1));
      figures[1].push(await cpuMs(few, 10));
    }
    rows.push(ratioRow(`Calling, with ${name}: 5,000 steps / 500`, figures, "ms of CPU", { atMost: 12 }));
  }
  return rows;
}
