import { assertEquals, assertFalse, assertThrows } from "@std/assert";
import { bearerAuth } from "../../src/auth/mod.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { withAuthorization } from "./keys.ts";

const auth = bearerAuth({ ann: "abab", bob: "token-of-bob\n" });

Deno.test("A token names its caller, however the scheme is cased and whatever line break it was saved with", () => {
  assertEquals(auth(withAuthorization("Bearer abab")), { id: "ann" });
  assertEquals(auth(withAuthorization("bearer  token-of-bob")), { id: "bob" });
  assertEquals(auth.scheme, { scheme: "Bearer" });
});

Deno.test("Anything but the exact token is refused", () => {
  const headers = [
    "",
    "Bearer",
    "abab",
    "Basic abab",
    "Bearer ab",
    "Bearer ababab",
    "Bearer ABAB",
    "Bearer abab x",
    "Bearer ann",
  ];
  for (const header of headers) assertEquals(auth(withAuthorization(header)), undefined, header);
  assertEquals(auth(new Request("http://localhost/?access_token=abab")), undefined);
});

Deno.test("Checking a token reads as many characters whether it is right, nearly right or far off", () => {
  const { charCodeAt } = String.prototype;
  const reads = ["abab", "xbab", "abax", "token-of-bob", "x", "x".repeat(500)].map((token) => {
    const request = withAuthorization(`Bearer ${token}`);
    const headers = new Map(request.headers);
    let count = 0;
    String.prototype.charCodeAt = function (index) {
      count++;
      return charCodeAt.call(this, index);
    };
    try {
      auth({ headers });
    } finally {
      String.prototype.charCodeAt = charCodeAt;
    }
    return count;
  });
  assertEquals(reads, Array(6).fill(2 * "ababtoken-of-bob".length));
});

Deno.test("A missing, unsendable or shared token is a set-up error that does not show it", () => {
  const cases = [
    [{ ann: "" }, '"ann" has no token'],
    [{ ann: " \n" }, '"ann" has no token'],
    [{ ann: "s3cret", bob: undefined }, '"bob" has no token'],
    [{ ann: "s3cret", bob: "s3cret\n" }, '"ann" and "bob" have the same token'],
    [{ ann: "Bearer s3cret" }, 'without "Bearer"'],
    [{ "": "s3cret" }, "id is empty"],
    [{}, "no callers"],
    ["s3cret", "no callers"],
    [["s3cret"], "no callers"],
  ];
  for (const [tokens, reason] of cases) {
    assertFalse(assertThrows(() => bearerAuth(tokens), ConfigError, reason).message.includes("s3cret"));
  }
});
