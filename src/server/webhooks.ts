import { isPrivate } from "../http/host.ts";
import type { DialectTraits } from "../protocol/dialects/serving/exchange.ts";
import { ProtocolError } from "../protocol/errors.ts";
import type { PushConfig, PushConfigPage } from "../protocol/operations.ts";
import { checkedOrigin } from "./access.ts";
import type { PushOptions } from "./options.ts";
import type { Hook } from "./records/outbox.ts";

/** The rules for a task's list of webhooks. */
export class Webhooks {
  readonly #enabled: boolean;
  readonly #allowed: Set<string>;
  readonly #max: number;

  constructor(push: boolean | PushOptions | undefined, max: number) {
    const origins = typeof push === "object" ? push.allowOrigins : undefined;
    this.#enabled = !!push;
    this.#allowed = new Set(origins?.map((origin) => checkedOrigin(origin, "push.allowOrigins")));
    this.#max = max;
  }

  requireEnabled(): void {
    if (this.#enabled) return;
    throw new ProtocolError("PUSH_NOTIFICATION_NOT_SUPPORTED", "This agent does not send push notifications");
  }

  mayCall(address: string): boolean {
    if (!this.#enabled || !URL.canParse(address)) return false;
    const url = new URL(address);
    if (url.username || url.password) return false;
    return this.#allowed.has(url.origin) || (url.protocol === "https:" && !isPrivate(url.hostname));
  }

  /** The list with a webhook added last, in place of any with the same id. */
  with(hooks: Hook[] = [], given: PushConfig, taskId: string, { dialect }: DialectTraits): Hook[] {
    this.requireEnabled();
    if (!this.mayCall(given.url)) {
      const rule = "a public https URL without a password in it, unless the agent's push.allowOrigins lists its origin";
      throw new ProtocolError("INVALID_PARAMS", `Invalid params: a webhook must be ${rule}`);
    }
    const config = { ...given, id: given.id ?? crypto.randomUUID(), taskId };
    const others = hooks.filter((hook) => hook.config.id !== config.id);
    if (others.length >= this.#max) {
      throw new ProtocolError(
        "INVALID_PARAMS",
        `A task can have ${this.#max} webhooks (limits.webhooks): delete one first`,
      );
    }
    // A caller who only renews a token still gets the old config's undelivered notices.
    const earlier = hooks.find((hook) => hook.config.id === config.id);
    return [...others, { sending: [], queued: [], misses: 0, ...earlier, config, dialect }];
  }
}

/** Without an id, as 0.3 allows, the latest. */
export function findWebhook(hooks: Hook[] = [], id: string | undefined): PushConfig {
  const hook = hooks.findLast((hook) => id === undefined || hook.config.id === id);
  if (!hook) throw new ProtocolError("TASK_NOT_FOUND", "The task has no such push notification config");
  return hook.config;
}

/** A page's token is the id of its first webhook. */
export function pageOfWebhooks(hooks: Hook[] = [], size = Infinity, token?: string): PushConfigPage {
  const configs = hooks.map((hook) => hook.config);
  const start = token === undefined ? 0 : configs.findIndex((config) => config.id === token);
  if (start < 0) throw new ProtocolError("INVALID_PARAMS", 'Invalid params: "pageToken" is not from this list');
  const next = configs[start + size];
  return { configs: configs.slice(start, start + size), ...(next && { nextPageToken: next.id }) };
}
