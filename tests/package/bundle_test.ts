import { assert } from "@std/assert";
import { bundleBytes } from "./bundle.ts";

/** A few percent above what it is, so that growth is noticed but a dependency's patch release is not. */
const MAX_BYTES = 49_000;

Deno.test("what a page needs in order to parse and call, with every dialect, has not grown", async () => {
  const bytes = await bundleBytes("client_entry.ts");
  assert(bytes <= MAX_BYTES, `${bytes} bytes`);
});
