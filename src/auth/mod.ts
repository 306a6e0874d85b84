/**
 * Checks who calls a served agent, trades their token for the next agent's, and signs and verifies agent cards. Each
 * function gives a value to pass to the main entry, which therefore needs no cryptography of its own.
 *
 * @module
 */

export type { Auth } from "../server/access.ts";
export type { Caller } from "../tool/tool.ts";
export { CallcardError } from "../lib/errors.ts";
export type { Fetch } from "../http/fetch.ts";
export type { JsonObject } from "../lib/json.ts";

export { bearerAuth } from "./bearer_auth.ts";
export { cardSigner } from "./card_signer.ts";
export { cardVerifier } from "./card_verifier.ts";
export { AuthError } from "./errors.ts";
export { jwtAuth } from "./jwt_auth.ts";
export { tokenExchange } from "./token_exchange.ts";
