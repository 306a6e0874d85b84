// A Worker whose requests share one source of tokens and one key set. With `?leave`, a request ends while it waits.
import { jwtAuth } from "../../src/auth/mod.ts";
import { cachedToken } from "../../src/http/token.ts";
import { sleep } from "../../src/lib/deadline.ts";

let asked = 0;
const tokens = cachedToken(async () => {
  const accessToken = `token-${++asked}`;
  await sleep(400);
  return { accessToken };
});
const auth = jwtAuth({
  jwks: "https://id.example/jwks",
  issuer: "https://id.example",
  audience: "desk",
  fetch: () => sleep(100).then(() => Response.json({ keys: [] })),
});
const headers = { authorization: `Bearer ${btoa('{"alg":"ES256"}')}.e30.AA` };

export default {
  async fetch({ url }) {
    const work = Promise.all([tokens(new AbortController().signal), auth(new Request(url, { headers }))]);
    return new Response(url.endsWith("?leave") ? await sleep(10) : (await work)[0]);
  },
};
