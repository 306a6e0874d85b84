import type { Part, ToolEvent, ToolResult } from "@callcard/a2a";
import { render } from "../../../../src/client/answer/render.ts";
import type { HostedMetadata } from "../../../../src/tool/hosted.ts";
import { button, copyButton, make } from "../dom.ts";
import { inspector } from "../network/inspector.ts";
import type { Exchange, RequestLog } from "../network/request_log.ts";
import type { LoadedAgent, Offer } from "../setup/load_agent.ts";
import { type Fault, faultsIn } from "./faults.ts";
import { joinChunks, showPart, showText } from "./parts.ts";

/** Longer text is shown plain until it is complete, since each repaint would parse all of it again. */
const MAX_LIVE_MARKDOWN = 20_000;
/** For the failures whose own message gives a fix that only a program can make: what the page's user can do. */
const IN_PAGE_WORDS: Record<string, string> = {
  BLOCKED: "The agent did not answer. Check that it is still running, and then try again.",
  LIMIT_EXCEEDED: "What the agent sent is larger than this page takes. Ask it for less.",
  TIMEOUT: 'The agent did not answer in time. Try again or, if its calls are slow, raise "timeout" in its entry.',
  TASK_NOT_FOUND: "The agent no longer has this task; it may have been restarted. Your next message starts a new one.",
};

const contentOf = ({ text, raw, url, data }: Part): string => JSON.stringify([text, raw, url, data]);

/** One turn of the agent's, as it arrives. */
export class Reply {
  readonly element: HTMLElement;
  /** All of the task's text so far, and all of its parts. The agent gives those of earlier turns again. */
  #text = "";
  #parts?: Part[];
  #metadata: HostedMetadata = {};
  /** Set once the user has chosen how the text is shown. Until then its own type decides, or else its skill's. */
  #asMarkdown?: boolean;
  readonly #offer: Offer;
  readonly #earlier?: Reply;
  readonly #requests: Exchange[];
  readonly #log: RequestLog;
  readonly #state = make("span", "state busy", "Sending");
  readonly #body = make("div", "content");
  readonly #note = make("div", "content");
  readonly #switch = button("Markdown", () => {
    this.#asMarkdown = !this.#body.querySelector(".markdown");
    this.#draw();
  });
  #frame = 0;

  /** `earlier` is the same task's last reply, which this one does not repeat. */
  constructor({ name, log }: LoadedAgent, offer: Offer, earlier?: Reply) {
    this.#offer = offer;
    this.#earlier = earlier;
    this.#log = log;
    this.#requests = log.begin();
    const copy = copyButton("Copy the reply", () => this.#toCopy());
    const header = make("header", "tools", make("b", "clamp", name), this.#state, this.#switch, copy);
    const ids = (): string => {
      const { taskId: Task, contextId: Context, questionId: Question } = this.#metadata;
      return Object.entries({ Task, Context, Question }).flatMap(([name, id]) => id ? `${name} ${id}` : []).join("\n");
    };
    const raw = inspector("Inspect", log, this.#requests, ids);
    this.element = make("article", "reply", header, this.#body, this.#note, raw);
    // A screen reader then waits for the whole reply, and does not read each piece.
    this.element.ariaBusy = "true";
  }

  update(event: ToolEvent): void {
    if (event.type === "status") {
      this.#metadata.taskId = event.taskId;
      return this.setState(event.hasThought ? "Thinking" : event.text ?? "Working", "busy");
    }
    this.#text = event.replace ? event.text : this.#text + event.text;
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  /** The `note` lasts as long as the state does. */
  setState(label: string, tone: "busy" | "good" | "warn" | "bad" | "plain", ...note: (Node | string)[]): void {
    this.#state.textContent = label;
    this.#state.className = `state ${tone}`;
    this.#note.replaceChildren(
      ...note.map((item) => typeof item === "string" ? make("p", `note ${tone}`, item) : item),
    );
  }

  /** Shows the result, and gives what the agent found wrong with the message's data. */
  finish({ output, isError, metadata = {} }: ToolResult): Fault[] {
    const { code, state, next, question, advice = "", ms = 0 } = this.#metadata = metadata as HostedMetadata;
    this.#parts = (metadata.pieces ?? (metadata.parts && [metadata.parts]))?.flatMap(joinChunks);
    this.element.ariaBusy = "false";
    this.#draw();
    // From its advice on, the output is for a model. The page has buttons for that.
    const reason = IN_PAGE_WORDS[code ?? ""] ?? (advice ? output.split(advice)[0] : output);
    const lastBody = isError && this.#requests.at(-1)?.response.show(this.#log).replace(/^.*?\n\n/s, "");
    const faults = faultsIn(metadata, lastBody || "");
    if (question !== undefined) {
      const label = state === "auth-required" ? "Needs you to sign in" : "Needs your answer";
      this.setState(label, "warn", ...code ? [reason.split("\n")[0]] : []);
    } else if (!isError) {
      const time = ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
      this.setState(`Completed in ${time}`, "good", ...this.#toCopy() ? [] : ["The agent had nothing more to say."]);
    } else if (faults.length > 0) this.setState("Refused", "bad", faults.map(({ message }) => message).join("\n"));
    else if (code === "ABORTED" && state === "canceled") this.setState("Canceled", "plain");
    else if (code === "TIMEOUT" && next) {
      this.setState("Timed out", "warn", "The task is still running. Keep waiting, or cancel it.");
    } else {
      const label = code === "TASK_NOT_FOUND" ? "Gone" : code === "ABORTED" ? "Stopped" : "Failed";
      this.setState(state === "rejected" ? "Rejected" : label, "bad", reason.split("\nWhat it had said so far:")[0]);
    }
    return faults;
  }

  /** What this turn has added to the task's answer. */
  #added(): Part[] {
    const earlier = this.#earlier;
    if (this.#parts) {
      const before = (earlier && earlier.#parts || []).map(contentOf);
      return this.#parts.filter((part, index) => index >= before.length || contentOf(part) !== before[index]);
    }
    const before = earlier ? earlier.#text : "";
    const text = this.#text.startsWith(before) ? this.#text.slice(before.length).replace(/^\n/, "") : this.#text;
    return text ? [{ text }] : [];
  }

  #toCopy(): string {
    return [...this.#added().map((part) => render([part])), this.#metadata.question].filter(Boolean).join("\n");
  }

  #draw(): void {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const isSlow = this.element.ariaBusy === "true" && this.#text.length > MAX_LIVE_MARKDOWN;
    const isMarkdown = ({ mediaType }: Part): boolean | undefined =>
      !isSlow && (this.#asMarkdown ?? (mediaType ? /markdown/i.test(mediaType) : this.#offer.givesMarkdown));
    this.#body.replaceChildren(...this.#added().map((part) => showPart(part, isMarkdown(part))));
    const { question, questionParts = [], askedBy } = this.#metadata;
    if (question !== undefined) {
      if (askedBy) this.#body.append(make("p", "hint", `It says that this is asked by ${askedBy}.`));
      const files = questionParts.filter(({ data }) => data === undefined).map((part) => showPart(part));
      this.#body.append(make("div", "question", showText(question, isMarkdown({}))), ...files);
    }
    this.#switch.textContent = this.#body.querySelector(".markdown") ? "Plain text" : "Markdown";
  }
}
