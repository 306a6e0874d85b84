// Keys that a Callcard agent puts in `metadata`, and that Callcard's client reads. Stored tasks have them, so they stay.

/** On a task that was run again. What an earlier run streamed, and the task no longer has, was withdrawn. */
export const RERUN = "callcard/rerun";

/** On the first part of a question that is not the skill's own, but is asked for one of its calls. */
export const RELAYED = "callcard/relayed";

/** On the first part of a question from `task.question`: the id by which the skill's later runs find its answer. */
export const QUESTION = "callcard/question";

/** On a question's schema that was made from a Standard Schema: "whole", or "partial" if the agent may check more. */
export const JSON_FORM = "callcard/jsonForm";
