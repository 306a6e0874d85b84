import { isObject } from "../lib/json.ts";
import type { Auth } from "../server/access.ts";
import { optionsError } from "./errors.ts";

/** The token in a request's `Authorization` header. */
export function bearerToken(request: Request): string | undefined {
  return /^bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}

/** Takes the same time wherever the two differ, and however long `given` is. */
function constantTimeEqual(given: string, secret: string): boolean {
  let difference = given.length ^ secret.length;
  for (let i = 0; i < secret.length; i++) difference |= given.charCodeAt(i % given.length) ^ secret.charCodeAt(i);
  return difference === 0;
}

const invalid = (problem: string): Error => optionsError("bearer tokens", problem);

/**
 * Lets in the callers that send their token as `Authorization: Bearer <token>`. `tokens` maps each caller's id to its
 * token. Throws if a token is missing or shared, so that an unset variable never leaves an agent open.
 *
 * @example
 * ```ts
 * import { bearerAuth } from "@callcard/a2a/auth";
 *
 * const auth = bearerAuth({ ann: "a-long-random-token" }); // for the `auth` option of `serve` or `createHandler`
 * const headers = { authorization: "Bearer a-long-random-token" };
 * console.log(await auth(new Request("http://localhost/", { headers }))); // { id: "ann" }
 * ```
 */
export function bearerAuth(tokens: Record<string, string | undefined>): Auth {
  const entries = isObject(tokens) ? Object.entries(tokens) : [];
  if (!entries.length) throw invalid(`there are no callers; give each one's id and token, as in { ann: token }`);
  const owners = new Map<string, string>();
  for (const [id, value] of entries) {
    if (!id) throw invalid("a caller's id is empty; give it a name");
    const name = JSON.stringify(id);
    // A token read from a file ends in a line break, which a header cannot.
    const token = typeof value === "string" ? value.trim() : "";
    if (!token) throw invalid(`${name} has no token; if it comes from an environment variable, set that`);
    if (/[^!-~]/.test(token)) {
      throw invalid(`the token of ${name} has a space or a character outside ASCII; give it bare, without "Bearer"`);
    }
    if (owners.has(token)) {
      throw invalid(`${JSON.stringify(owners.get(token))} and ${name} have the same token; give each its own`);
    }
    owners.set(token, id);
  }

  const auth: Auth = (request) => {
    const given = bearerToken(request);
    if (!given) return undefined;
    let id: string | undefined;
    for (const [token, owner] of owners) if (constantTimeEqual(given, token)) id = owner;
    // The token is not enumerable, so that it stays out of JSON and logs.
    return id === undefined ? undefined : Object.defineProperty({ id }, "token", { value: given });
  };
  auth.scheme = { scheme: "Bearer" };
  return auth;
}
