// Only type-checked, by typed_test.ts.
import { z } from "zod";
import { createToolkit, defineSkill, type Skill } from "@callcard/a2a";

const named = { name: "s", description: "d" };
const input = z.object({ days: z.number().default(1) });
const output = z.object({ hours: z.number() });

defineSkill({ ...named, input, run: (task) => task.input.days.toFixed() });
defineSkill({ ...named, input, output, run: (task) => ({ hours: task.input.days * 24 }) });
defineSkill({ ...named, input: { type: "object" }, output: { type: "object" }, run: ({ input }) => ({ a: input.a }) });
defineSkill({ ...named, input, output, content: "Convert it." });
defineSkill({
  ...named,
  input,
  output,
  async run(task) {
    if (!task.answer?.approved) return task.ask("Sure?", { schema: z.object({ approved: z.boolean() }) });
    return { hours: await task.step("convert", () => Promise.resolve(task.input.days * 24)) };
  },
});
defineSkill({
  ...named,
  output,
  async *run() {
    yield "Counting";
    return { hours: 1 };
  },
});

defineSkill({
  ...named,
  output,
  async run(task) {
    const { days } = await task.question("days", "How long?", { schema: input, from: "person" });
    const { text } = await task.question("why", "Why?");
    const { any } = await task.question("any", "What?", { schema: { type: "object" } });
    // @ts-expect-error: the answer has no `text`
    (await task.question("again", "How long?", { schema: input })).text;
    // @ts-expect-error: a JSON Schema gives no type
    any.length;
    return { hours: days * 24 + text.length };
  },
});
defineSkill({ ...named, run: (task) => [new File([], "a"), task.artifact({ parts: [new File([], "b")] })] });

// @ts-expect-error: `days` is a number
defineSkill({ ...named, input, run: (task) => task.input.days.toUpperCase() });
// @ts-expect-error: there is no `weeks`
defineSkill({ ...named, input, output, run: (task) => ({ hours: task.input.weeks }) });
// @ts-expect-error: `hours` is a number
defineSkill({ ...named, output, run: () => ({ hours: "24" }) });
// @ts-expect-error: without `output`, a value must be in a part
defineSkill({ ...named, input, run: () => ({ hours: 24 }) });

const toolkit = await createToolkit({
  skills: [{ ...named, input, output, run: (task) => ({ hours: Number(task.input.days) }) }, {
    ...named,
    run: (task) => task.text,
  }],
});
const skills: Skill[] = toolkit.skills();
skills.filter((skill) => "run" in skill) satisfies { run: unknown }[];
