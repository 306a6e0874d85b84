import type { Part, ToolEvent, ToolResult } from "@callcard/a2a";
import type { HostedMetadata } from "../../../../src/tool/hosted.ts";
import { make } from "../dom.ts";
import { showFailure } from "../failure.ts";
import { inspector } from "../network/inspector.ts";
import type { RequestLog } from "../network/request_log.ts";
import { showMarkdown } from "./markdown.ts";
import { joinChunks, showPart } from "./parts.ts";

/** Longer text is shown plain until it is complete, since each repaint would parse all of it again. */
const MAX_LIVE_MARKDOWN = 20_000;

const contentOf = ({ text, raw, url, data }: Part): string => JSON.stringify([text, raw, url, data]);

/** One turn of the agent's, as it arrives. */
export class Reply {
  readonly element: HTMLElement;
  /** All of the task's text so far, and all of its parts. The agent gives those of earlier turns again. */
  #text = "";
  #parts: Part[] = [];
  readonly #earlier?: Reply;
  readonly #state = make("span", "state busy", "Sending");
  readonly #body = make("div", "content");
  readonly #stillRunning = make("p", "note warn", "The task is still running. Keep waiting, or cancel it.");
  readonly #ids: Record<string, string | undefined> = {};
  readonly #inspector: ReturnType<typeof inspector>;
  #frame = 0;

  /** `earlier` is the same task's last reply, which this one does not repeat. */
  constructor(speaker: string, log: RequestLog, earlier?: Reply) {
    this.#earlier = earlier;
    if (earlier) earlier.#stillRunning.remove();
    this.#inspector = inspector("Inspect", log, log.begin(), this.#ids);
    const header = make("header", "", make("b", "clamp", speaker), this.#state);
    this.element = make("article", "reply", header, this.#body, this.#inspector.element);
    // A screen reader then waits for the whole reply, and does not read each piece.
    this.element.ariaBusy = "true";
  }

  update(event: ToolEvent): void {
    if (event.type === "status") {
      this.#ids.Task = event.taskId;
      this.setState(event.hasThought ? "Thinking" : event.text ?? "Working", "busy");
      return this.#inspector.redraw();
    }
    this.#text = event.replace ? event.text : this.#text + event.text;
    this.#frame ||= requestAnimationFrame(() => this.#showTextSoFar());
  }

  setState(label: string, tone: "busy" | "good" | "warn" | "bad" | "plain"): void {
    this.#stillRunning.remove();
    this.#state.textContent = label;
    this.#state.className = `state ${tone}`;
  }

  add(...elements: HTMLElement[]): void {
    this.#body.append(...elements);
  }

  finish(result: ToolResult): void {
    const { metadata = {} } = result;
    cancelAnimationFrame(this.#frame);
    const pieces = metadata.pieces ?? (metadata.parts && [metadata.parts]);
    if (pieces) this.#showNewParts(pieces.flatMap(joinChunks));
    else this.#showTextSoFar();
    Object.assign(this.#ids, { Task: metadata.taskId, Context: metadata.contextId, Question: metadata.questionId });
    if (metadata.question !== undefined) this.#showQuestion(metadata);
    else if (result.isError) this.#showError(result.output, metadata);
    else this.#showCompletion(metadata);
    this.#inspector.redraw();
    this.element.ariaBusy = "false";
  }

  #showTextSoFar(): void {
    this.#frame = 0;
    const earlier = this.#earlier ? this.#earlier.#text : "";
    const text = this.#text.startsWith(earlier) ? this.#text.slice(earlier.length).replace(/^\n/, "") : this.#text;
    this.#body.replaceChildren(text.length > MAX_LIVE_MARKDOWN ? make("p", "said", text) : showMarkdown(text));
  }

  #showNewParts(parts: Part[]): void {
    this.#parts = parts;
    const earlier = this.#earlier ? this.#earlier.#parts.map(contentOf) : [];
    const added = parts.filter((part, index) => index >= earlier.length || contentOf(part) !== earlier[index]);
    this.#body.replaceChildren(...added.map(showPart));
  }

  #showQuestion({ question = "", questionParts = [], state, askedBy }: HostedMetadata): void {
    this.setState(state === "auth-required" ? "Needs you to sign in" : "Needs your answer", "warn");
    if (askedBy) this.add(make("p", "hint", `It says that this is asked by ${askedBy}.`));
    this.add(showMarkdown(question, "said question"));
    this.add(...questionParts.filter(({ data }) => data === undefined).map(showPart));
  }

  #showCompletion({ ms = 0 }: HostedMetadata): void {
    this.setState(`Completed in ${ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`}`, "good");
    if (!this.#body.hasChildNodes()) this.add(make("p", "note", "The agent had nothing more to say."));
  }

  #showError(output: string, { code, state, next, advice = "" }: HostedMetadata): void {
    if (code === "ABORTED" && state === "canceled") return this.setState("Canceled", "plain");
    if (code === "TIMEOUT" && next) {
      this.setState("Timed out", "warn");
      return this.add(this.#stillRunning);
    }
    if (code === "TASK_NOT_FOUND") this.setState("Gone", "bad");
    else this.setState(code === "ABORTED" ? "Stopped" : state === "rejected" ? "Rejected" : "Failed", "bad");
    // The end of the output tells a model how to go on. The page has buttons for that.
    this.add(...showFailure(code, output.slice(0, output.length - advice.length)));
  }
}
