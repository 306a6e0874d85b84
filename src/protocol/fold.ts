import type { JsonObject } from "../lib/json.ts";
import type { ArtifactUpdate, TaskUpdate } from "./event.ts";
import type { KeepApart, Part } from "./message.ts";
import type { Artifact, Task } from "./task.ts";

/** A task being built from its updates. */
export interface Fold {
  /** The task so far. It changes in place, and the first task and the updates do not. */
  readonly task: Task;
  apply(update: TaskUpdate): void;
  artifact(id: string): Artifact | undefined;
}

/** The place of each artifact in its task, by id. */
type Places = Map<string, number>;

/** Building the places of a longer list than this again for each batch of updates would take quadratic time. */
const MANY_ARTIFACTS = 64;
const knownPlaces = /* @__PURE__ */ new WeakMap<Artifact[], Places>();

function placesOf({ artifacts }: Task): Places {
  const places: Places = new Map();
  artifacts?.forEach(({ artifactId }, place) => places.set(artifactId, place));
  return places;
}

/** Each update costs time in proportion to its own size only. An artifact of `start` is copied before it is changed. */
export function foldFrom(start: Task, keepApart?: KeepApart, places = placesOf(start)): Fold {
  const task = { ...start };
  if (start.artifacts) task.artifacts = start.artifacts.slice();

  /** The metadata that this fold has made, and so may add to. Copying it for each chunk would take quadratic time. */
  let ownMetadata: WeakSet<JsonObject> | undefined;

  function mergeMetadata(earlier: JsonObject, added: JsonObject): JsonObject {
    const merged = ownMetadata?.has(earlier) ? earlier : { ...earlier };
    (ownMetadata ??= new WeakSet()).add(merged);
    // Assigning a key named `__proto__` would set the prototype.
    return Object.defineProperties(merged, Object.getOwnPropertyDescriptors(added));
  }

  function addArtifact({ artifact, append }: ArtifactUpdate): void {
    const place = places.get(artifact.artifactId) ?? task.artifacts?.length ?? 0;
    const earlier = append ? task.artifacts?.[place] : undefined;
    const isOwn = earlier && earlier !== start.artifacts?.[place];
    const merged = { ...earlier, ...artifact, parts: isOwn ? earlier.parts : (earlier ?? artifact).parts.slice() };
    if (earlier?.metadata && artifact.metadata) merged.metadata = mergeMetadata(earlier.metadata, artifact.metadata);
    if (earlier) appendParts(merged.parts, artifact.parts, keepApart);
    places.set(artifact.artifactId, place);
    // A list that grows from empty takes room for many items, and most tasks are kept with one.
    if (task.artifacts) task.artifacts[place] = merged;
    else task.artifacts = [merged];
  }

  return {
    task,
    apply: (update) => update.type === "status" ? void (task.status = update.status) : addArtifact(update),
    artifact: (id) => task.artifacts?.[places.get(id) ?? -1],
  };
}

/** The task after the updates. Neither is changed, and the result shares with them the artifacts that are the same. */
export function foldAll(start: Task, updates: Iterable<TaskUpdate>): Task {
  const places = (start.artifacts && knownPlaces.get(start.artifacts)) ?? placesOf(start);
  // The places move to the new list, since the updates add to them.
  if (start.artifacts) knownPlaces.delete(start.artifacts);
  const { task, apply } = foldFrom(start, undefined, places);
  for (const update of updates) apply(update);
  if (places.size > MANY_ARTIFACTS) knownPlaces.set(task.artifacts!, places);
  return task;
}

/** Adds parts to the end of `target`. A chunk of text extends the text before it instead of following it. */
function appendParts(target: Part[], parts: readonly Part[], keepApart?: KeepApart): void {
  for (const part of parts) {
    const last = target[target.length - 1];
    if (last && part.text === "" && !part.metadata) continue;
    if (last?.text !== undefined && part.text !== undefined && continues(last, part) && !keepApart?.(last)) {
      target[target.length - 1] = { ...last, text: last.text + part.text };
    } else target.push(part);
  }
}

function continues(last: Part, next: Part): boolean {
  return !next.metadata && (next.mediaType ?? last.mediaType) === last.mediaType &&
    (next.filename ?? last.filename) === last.filename;
}
