import postgres, { type Sql } from "postgres";
import { messageOf } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import { failureOf, type FailurePatterns } from "../../stores/failures.ts";
import type { StoreError } from "../../stores/store.ts";
import { badUrl, readUrl } from "./url.ts";

/** A pool that connects on first use, has a timeout on every wait, and reconnects quickly after an outage. */
export function postgresClient(given: string): Sql {
  const { url } = readUrl(given);
  try {
    return postgres(url, { backoff: (retries) => Math.min(retries * 0.05, 0.5), fetch_types: false, onnotice() {} });
  } catch (error) {
    // Such as a certificate's file that is not there.
    throw badUrl(messageOf(error));
  }
}

// By SQLSTATE (appendix A of PostgreSQL's manual), then by the codes of the client and of sockets.
const FAILURES: FailurePatterns = {
  STORE_FULL: /^53100$/,
  STORE_REFUSED: /^(28...|3D000|3F000|42501)$|TLS|SSL|CERT|SASL|AUTH/,
  STORE_DAMAGED: /^XX00[12]$/,
  STORE_UNAVAILABLE: /^((08|40|53|57|58)...|25006|55P03|26000)$|^CONNECT|_TIMEOUT$|^E(?!RR_)[A-Z_]+$/,
};

export function postgresFailure(thrown: unknown): StoreError {
  return failureOf(FAILURES, isObject(thrown) ? String(thrown.code) : "", thrown);
}
