// Measures the search on published cards, in a folder beside the project. Nothing is fetched: `fetch` reads the files.
import { assert } from "@std/assert";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createToolkit } from "@callcard/a2a";
import { searchable } from "@callcard/a2a/search";
import { tryParse } from "../../src/lib/json.ts";

const FOLDER = new URL("../../../shared/cards/", import.meta.url);

Deno.test(
  "a published skill is usually among the top five for its own example",
  { ignore: !existsSync(FOLDER) },
  async () => {
    const files = readdirSync(FOLDER).filter((name) => name.endsWith(".json"));
    const published = files.map((name) => tryParse(readFileSync(new URL(name, FOLDER), "utf8")));
    // Each card keeps its name and descriptions, and loses its examples and addresses.
    const cards = published.filter((card) => card?.skills?.[0]?.description).map((
      { name, description, skills },
      index,
    ) => ({
      name,
      description,
      url: `https://agent-${index}.example/`,
      skills: skills.map(({ id, name, description, tags }) => ({ id: id ?? name, name, description, tags })),
      examples: skills.map(({ examples = [] }) => examples.filter((example) => typeof example === "string")),
    }));
    const toolkit = searchable(
      await createToolkit({
        agents: cards.map(({ url }) => `${url}card.json`),
        fetch: (url) => Response.json({ ...cards.find((card) => url.startsWith(card.url)), examples: undefined }),
        onProblem() {},
      }),
    );

    const ranks = [];
    const rows = toolkit.status();
    for (const [index, { examples }] of cards.entries()) {
      assert(rows[index].tools.length === examples.length, cards[index].name);
      for (const [position, name] of rows[index].tools.entries()) {
        for (const query of examples[position]) {
          const { metadata } = await toolkit.execute("find_tools", { query });
          ranks.push(metadata.tools.indexOf(name));
        }
      }
    }
    const [first, topFive] = [ranks.filter((rank) => rank === 0).length, ranks.filter((rank) => rank >= 0).length];
    const skills = rows.flatMap((row) => row.tools).length;
    console.log(
      `${cards.length} cards, ${skills} skills, ${ranks.length} examples: ${topFive} in the top five, ${first} first`,
    );
    assert(topFive > 0.7 * ranks.length);
  },
);
