// A store holds one agent, which leaves its name there. Two on one store would list, answer and rerun each other's tasks.
import { ConfigError } from "../lib/errors.ts";
import { type JsonObject, listOf } from "../lib/json.ts";
import { AGENT_KEY } from "../stores/store.ts";
import type { ServerContext } from "./context.ts";

export const UNNAMED = "Agent";

/** What tells an agent from others. */
export function identityOf({ profile, skillCatalog }: ServerContext): JsonObject {
  return { name: profile.name ?? UNNAMED, skills: skillCatalog.all.map((skill) => skill.name) };
}

/** Agents without a name differ only in their skills. A new release may add and remove some, but seldom changes all. */
export function isSameAgent(one: JsonObject, other: JsonObject): boolean {
  if (one.name !== other.name) return false;
  const [ours, theirs] = [listOf(one.skills), listOf(other.skills)];
  return one.name !== UNNAMED || !ours.length || !theirs.length || ours.some((skill) => theirs.includes(skill));
}

/** Leaves the agent's name in its store, or gives the reason why it must not serve. Rejects if the store fails. */
export async function claimStore(server: ServerContext): Promise<ConfigError | undefined> {
  const { store, options } = server;
  const ours = identityOf(server);
  let found = await store.getContext(AGENT_KEY);
  const isFree = !found?.value.name || found.value.name === options.renamedFrom || isSameAgent(ours, found.value);
  if (isFree) {
    if (JSON.stringify(found?.value) === JSON.stringify(ours)) return undefined;
    if (await store.putContext(AGENT_KEY, { version: (found?.version ?? 0) + 1, value: ours })) return undefined;
    // Another instance or agent started at the same moment.
    found = await store.getContext(AGENT_KEY);
  }
  if (!found || isSameAgent(ours, found.value)) return undefined;
  const theirName = JSON.stringify(found.value.name);
  return new ConfigError(
    "STORE_SHARED",
    `Cannot serve agent ${JSON.stringify(ours.name)}: its store belongs to agent ${theirName}, with the skills ` +
      `${JSON.stringify(listOf(found.value.skills))}. Give this one its own store, or a "namespace" in this store ` +
      `(--namespace). If it is the same agent, confirm that with renamedFrom: ${theirName} (--renamed-from)`,
  );
}
