import { ConfigError } from "../lib/errors.ts";
import { memoryStore } from "../stores/memory.ts";
import type { Store } from "../stores/store.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { Buffers } from "./buffers.ts";
import { invalidOption, resolveLimits, type ServerLimits } from "./limits.ts";
import type { HandlerOptions, TaskReport } from "./options.ts";
import { type AgentProfile, checkedProfile, unknownKeyWarnings } from "./profile.ts";
import { SkillCatalog } from "./skill_catalog.ts";
import { Webhooks } from "./webhooks.ts";

/** What every part of one server shares: its toolkit, its store, and its options, checked and with their defaults. */
export interface ServerContext {
  toolkit: Toolkit;
  store: Store;
  options: HandlerOptions;
  profile: AgentProfile;
  /** The card's address, unless it follows each request. */
  fixedUrl(): string | undefined;
  /** `a2a.basePath` as it is in a URL, with a slash before it and none after, or nothing. */
  basePath: string;
  limits: ServerLimits;
  buffers: Buffers;
  skillCatalog: SkillCatalog;
  webhooks: Webhooks;
  /** Passes an error to `onError`. Never throws. */
  report(error: unknown, taskId?: string): void;
  /** Passes a mistake that does not stop the server to `onError`, or else prints it on one line. */
  warn(warning: ConfigError): void;
  /** Calls `onTask`. Never throws. */
  reportTurn(turn: TaskReport): void;
}

/** `localUrl` gives the address that a server on loopback has bound, once it has. */
export function createServerContext(toolkit: Toolkit, options: HandlerOptions, localUrl?: () => string): ServerContext {
  const profile = checkedProfile(options.a2a ?? toolkit.profile());
  if (profile.extendedCard && !options.auth) {
    throw invalidOption('"a2a.extendedCard" is for authenticated callers, so it needs "auth"');
  }
  if (options.admin !== undefined && (typeof options.admin !== "function" || !options.auth)) {
    throw invalidOption('"admin" must be a function that is given a caller, so it needs "auth" too');
  }
  if (profile.sign && !profile.url && !localUrl) {
    throw invalidOption(
      '"a2a.sign" needs "a2a.url", or any caller could have a card signed for a Host of their choice',
    );
  }
  const { onError = logError } = options;
  const limits = resolveLimits(options.limits);
  const segments = profile.basePath?.split("/").filter(Boolean) ?? [];
  const server: ServerContext = {
    toolkit,
    store: options.store ?? memoryStore(),
    options,
    profile,
    fixedUrl: () => profile.url?.replace(/\/$/, "") ?? (profile.sign && localUrl?.()),
    basePath: segments.length ? new URL(segments.join("/"), "http://host").pathname : "",
    limits,
    buffers: new Buffers(limits.bufferBytes),
    skillCatalog: new SkillCatalog(toolkit, profile),
    webhooks: new Webhooks(options.push, limits.webhooks),
    async report(error, taskId) {
      try {
        await onError(error, taskId === undefined ? {} : { taskId });
      } catch (failure) {
        logError(failure, { taskId });
      }
    },
    warn(warning) {
      if (options.onError) server.report(warning);
      else console.warn(`callcard: ${warning.message}`);
    },
    async reportTurn(turn) {
      try {
        await options.onTask?.(turn);
      } catch (error) {
        server.report(error, turn.taskId);
      }
    },
  };
  warnOfMistakes(server);
  return server;
}

/** These leave the card and the other skills working, so they do not stop the server. */
function warnOfMistakes({ options, profile, skillCatalog, report, warn }: ServerContext): void {
  unknownKeyWarnings(profile).forEach(warn);
  if (options.client) return;
  const modelSkill = skillCatalog.all.find((skill) => "content" in skill);
  if (modelSkill) {
    report(invalidOption(`skill "${modelSkill.name}" is instructions for a model, so give it a "client"`));
  }
  if (skillCatalog.needsChoice && skillCatalog.all.some((skill) => "run" in skill)) warn(noDefaultSkill(skillCatalog));
}

function noDefaultSkill({ all }: SkillCatalog): ConfigError {
  return new ConfigError(
    "NO_DEFAULT_SKILL",
    `This agent has ${all.length} skills and rejects a message that names none, which is all that other frameworks' ` +
      `clients send; set "defaultSkill" in "a2a", such as ${JSON.stringify(all[0].name)}, or give it a model to choose`,
  );
}

export function logError(error: unknown, { taskId }: { taskId?: string } = {}): void {
  console.error(taskId ? `callcard: task ${taskId}:` : "callcard:", error);
}
