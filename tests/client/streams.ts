// Long streams of every shape, for the tests and the benchmark of how their cost grows.
import { agentTools } from "../../mod.ts";
import { CARD_URL, chunk, fakeAgent, frame, message, sse, STREAMING, task, update } from "./fake_agent.ts";

const put = (artifactId, parts, rest = {}) => ({
  artifactUpdate: { taskId: "t1", append: true, artifact: { artifactId, parts, ...rest } },
});

/** Each gives the events of a stream's step `n`. */
export const SHAPES = {
  "a key of metadata for each chunk": (n) => [put("a", [{ text: " word" }], { metadata: { [`cite${n}`]: n } })],
  "metadata on each part": (n) => [put("a", [{ text: " word", metadata: { n } }])],
  "a thought for each token": () => [put("a", [{ text: " hmm", metadata: { adk_thought: true } }])],
  "progress that is replaced between chunks": (n) => [chunk(" some words"), chunk(`${n} rows`, false, "progress")],
  "two artifacts in turn": () => [chunk(" one"), chunk(" two", true, "b")],
  "an artifact for each token": (n) => [chunk(" word", false, `a${n}`)],
  "rows of data between chunks": (n) => [put("a", [{ data: { n } }]), chunk(" word")],
  "a message for each token": (n) => [{ message: message(" word", { messageId: `m${n}` }) }],
  "a status for each token": (n) => [update("working", ` word${n}`)],
};

/** A tool whose agent answers every call with a stream of `steps` steps. */
export async function toolWithStream(shape, steps) {
  const events = Array.from({ length: steps }, (_, n) => shape(n)).flat();
  const body = [{ task: task("working") }, ...events, update("completed")].map(frame).join("");
  // As a socket gives it.
  const reads = body.match(/[^]{1,65536}/g);
  const { fetch } = fakeAgent(({ rpc }) => rpc === "GetTask" ? task("completed") : sse(reads), STREAMING);
  return (await agentTools({ card: CARD_URL }, { fetch }))[0];
}
