import { assert, assertEquals } from "@std/assert";
import { Validator } from "@cfworker/json-schema";
import { createHandler, createToolkit } from "@callcard/a2a";

const only = (key, type) => ({ type: "object", properties: { [key]: { type } }, required: [key] });
const asking = (options) => (task) =>
  task.answer || task.text === "2" ? `Booked for ${task.answer?.guests ?? task.text}` : task.ask("How many?", options);

async function inn() {
  const typedQuestion = asking({ schema: only("guests", "integer") });
  const skills = [
    { name: "words", description: "Books", run: asking() },
    { name: "form", description: "Books", run: typedQuestion },
    { name: "typed", description: "Books", input: only("city", "string"), run: typedQuestion },
    { name: "files", description: "Lists", run: ({ message }) => message.parts.map(({ url }) => url ?? "-").join() },
  ];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Inn", defaultSkill: "words" } });
  return await createToolkit({
    agents: ["https://inn.example"],
    fetch: (url, init) => handler(new Request(url, init)),
  });
}

/** As OpenAI's strict mode has a model write a call: with every key, and nothing inside a free-form object. */
const strict = (args) => ({ waitFor: "", replyTo: "", task: "", data: {}, files: [], ...args });

Deno.test("each call that a result advises fits the tool's schema, in its order of keys and in strict mode", async () => {
  const toolkit = await inn();
  const [words, json, data] = [{ task: "2" }, { task: '{"guests":2}' }, { data: { guests: 2 } }];
  const cases = [
    ["Inn_words", { task: "Book" }, [words, strict(words)]],
    ["Inn_form", { task: "Book" }, [json, data, strict(json)]],
    ["Inn_typed", { data: { city: "Oslo" } }, [json, data, strict(json)]],
  ];
  for (const [name, request, answers] of cases) {
    const { inputSchema } = toolkit.get(name);
    const call = (args) => {
      assert(new Validator(structuredClone(inputSchema)).validate(args).valid, JSON.stringify(args));
      return toolkit.execute(name, args);
    };
    for (const answer of answers) {
      const { advice, next } = (await call(request)).metadata;
      const advised = advice.slice(advice.indexOf("replyTo")).match(/\b(replyTo|task|data)\b/g);
      assertEquals(Object.keys(inputSchema.properties).filter((key) => advised.includes(key)), advised);
      assertEquals((await call({ ...answer, ...next })).output, "Booked for 2");
      for (const wait of [{ waitFor: next.replyTo }, strict({ waitFor: next.replyTo })]) {
        assertEquals((await call(wait)).output, "Booked for 2");
      }
    }
  }
});

Deno.test("a list of files may be written as JSON text, and a file with nothing filled in is none", async () => {
  const toolkit = await inn();
  const sent = async (files) => (await toolkit.execute("Inn_files", { task: "Read", files })).output;
  assertEquals(await sent('[{"url":"https://files.example/a.pdf"}]'), "-,https://files.example/a.pdf");
  assertEquals(await sent([{ url: "", raw: "", filename: "", mediaType: null }]), "-");
});
