import { assertEquals, assertThrows } from "@std/assert";
import { Redactor } from "../../src/http/redactor.ts";
import { Secrets } from "../../src/http/secrets.ts";

const env = { TOKEN: "long-token", PIN_KEY: "p-123", USER: "anne", PROJECT: "checkout", PROJECT_KEY: "CHECKOUT" };

Deno.test("credentials are hidden everywhere, and other configured values only in errors", () => {
  const cases = [
    [{ A: "Bearer ${TOKEN}" }, "long-token", "credential"],
    [{ A: "${PIN_KEY}" }, "p-123", "credential"],
    [{ Cookie: " padded-1 " }, "padded-1", "credential"],
    [{ "X-Password": "${USER}" }, "anne", "credential"],
    [{ A: "postgres://ann:pa55-word@db/shop" }, "pa55-word", "credential"],
    [{ A: "Server=db;Password=pa55-word;" }, "pa55-word", "credential"],
    [{ A: "${PROJECT}" }, "checkout", "private"],
    [{ A: "${PROJECT_KEY}" }, "CHECKOUT", "private"],
    [{ A: "${USER}:${TOKEN}" }, "anne", "private"],
    [{ "Api-Key": "none" }, "none", "private"],
    [{ "Key-File": "/srv/key.pem" }, "/srv/key.pem", "private"],
    [{ Authorization: "Bearer ${UNSET:-}" }, "Bearer", "private"],
  ];
  for (const [headers, value, secrecy] of cases) {
    const secrets = new Secrets(env);
    secrets.headers(headers);
    const shown = [secrets.inErrors.redact(value), secrets.inAnswers.redact(value)];
    assertEquals(shown, ["[redacted]", secrecy === "private" ? value : "[redacted]"], value);
  }
});

Deno.test("a token that is a plain word is hidden from answers only after its scheme", () => {
  const secrets = new Secrets({});
  secrets.headers({ Authorization: "Bearer test" });
  assertEquals(secrets.inAnswers.redact("A test of Bearer test"), "A test of Bearer [redacted]");
});

Deno.test("a password that is also a name in its connection string is hidden only as a password", () => {
  const secrets = new Secrets({ DB: "postgres://postgres:postgres@db/shop" });
  const url = secrets.expand("${DB}", '"args"');
  assertEquals(secrets.inAnswers.redact(url), "postgres://postgres:[redacted]@db/shop");
});

Deno.test("a key in a URL that one variable holds is hidden when it is repeated alone", () => {
  const secrets = new Secrets({ URL: "https://a.example/?key=long-token&sort_key=name" });
  secrets.url("${URL}", '"url"');
  assertEquals(secrets.inAnswers.redact("name: long-token"), "name: [redacted]");
});

Deno.test("a header that HTTP does not allow is refused without its value", () => {
  const error = assertThrows(() => new Secrets(env).headers({ A: "hunter2\u0001" }));
  assertEquals([error.code, error.message.includes("hunter2")], ["INVALID_HEADER", false]);
});

Deno.test("a secret in use stays hidden while old ones are forgotten", () => {
  const redactor = new Redactor();
  for (let i = 0; i < 2000; i++) {
    redactor.hide("in use");
    redactor.hide(`<${i}>`);
  }
  assertEquals(redactor.redact("in+use <0> <1999>"), "[redacted] <0> [redacted]");
});

Deno.test("a header that never changes stays hidden however many tokens come and go", () => {
  const secrets = new Secrets(env);
  for (let n = 0; n < 2500; n++) {
    secrets.hide(`rotated-token-${n}`);
    secrets.headers({ Authorization: "Bearer ${TOKEN}" });
    assertEquals(secrets.inAnswers.redact("long-token"), "[redacted]");
  }
});
