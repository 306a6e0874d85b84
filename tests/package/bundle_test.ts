import { assert } from "@std/assert";
import { bundleBytes } from "./bundle.ts";

/** A few percent above what it is, so that growth is noticed but a dependency's patch release is not. */
const MAX_BYTES = 50_000;

// The main entry is as small only because `package.json` tells bundlers that modules have no side effects.
for (const entry of ["client", "main"]) {
  Deno.test(`what a page needs from the ${entry} entry in order to parse and call has not grown`, async () => {
    const bytes = await bundleBytes(`${entry}_entry.ts`);
    assert(bytes <= MAX_BYTES, `${bytes} bytes`);
  });
}
