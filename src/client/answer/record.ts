import type { Agent } from "../../config/agent.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { Message } from "../../protocol/message.ts";
import type { Artifact, Task } from "../../protocol/task.ts";

/** A message event, or the message of a `working` status. */
export interface Said {
  message: Message;
  isStatus: boolean;
  /** Whether an artifact came before it. */
  isLate?: boolean;
}

/** A turn's events, folded. It holds everything that decides the answer. */
export interface TurnRecord {
  /** The task after its last update. Absent for a direct reply. */
  task?: Task;
  /** Its artifacts, with a line break between texts that a stream sent together. */
  artifacts?: Artifact[];
  /** The agent's messages, in the order of arrival. */
  said: Said[];
  /** A closing message that was made here out of `said`, and so says nothing new. */
  gathered?: Message;
  /** The entry's `pieces` key. */
  pieces?: Agent["pieces"];
  /** The task's history, if a snapshot of the settled task showed it. */
  history?: Message[];
  /** The ids of the artifacts that were appended to. */
  appended?: Set<string>;
  /** The metadata of the last status update. */
  statusMetadata?: JsonObject;
  /** The text of an error frame that ended the stream. */
  errorText?: string;
}
