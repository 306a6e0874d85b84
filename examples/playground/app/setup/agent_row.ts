import type { Agent, CallcardError, Fetch } from "@callcard/a2a";
import { probe } from "../../../../src/client/calls/probe.ts";
import { Thread } from "../chat/thread.ts";
import { button, make } from "../dom.ts";
import { inspector } from "../network/inspector.ts";
import { relayedFetch } from "../network/relayed_fetch.ts";
import { RequestLog } from "../network/request_log.ts";
import { type LoadedAgent, loadFromPage, type Offer } from "./load_agent.ts";
import { filledIn, type PastedEntry, type Values, variablesOf } from "./paste.ts";

export interface RowListener {
  /** Called when the row is chosen. `pointed` is true if that was done with a mouse or a finger. */
  onChoose(row: AgentRow, offer?: Offer, pointed?: boolean): void;
  /** Called when the row has loaded, or failed to. */
  onSettled(row: AgentRow): void;
}

const LISTENING_MS = 2000;

/** Cards may be cached for minutes, and whoever loads one here has probably just changed it. */
const directFetch: Fetch = (url, init) => fetch(url, { ...init, cache: "no-store" });

/** A browser does not say why it refused a request, so this makes a second that asks for nothing. */
function isListening(url: string): Promise<boolean> {
  const init: RequestInit = { mode: "no-cors", credentials: "omit", signal: AbortSignal.timeout(LISTENING_MS) };
  return fetch(new URL(url).origin, init).then(() => true, () => false);
}

/** One entry of the config: its row in the list, and its conversation. */
export class AgentRow {
  readonly element = make("article", "agent");
  readonly thread: Thread;
  entry: PastedEntry = {};
  isReady = false;
  /** Where it is stored that the user chose the relay for this agent. */
  readonly #relayKey: string;
  readonly #listener: RowListener;
  readonly #closed = new AbortController();
  #loading?: AbortController;
  #chosenTool?: string;

  constructor(key: string, listener: RowListener) {
    this.#relayKey = `relay ${key}`;
    this.#listener = listener;
    this.thread = new Thread(key);
  }

  /** Reads the card afresh, and checks the agent as `callcard check` does. The conversation is kept. */
  async load(entry: PastedEntry, values: Values): Promise<void> {
    const { agent, hasMistakes } = this.entry = entry;
    this.#loading?.abort();
    const { signal } = this.#loading = new AbortController();
    this.isReady = false;
    if (!agent && hasMistakes) return this.#show("Not loaded", "bad", make("p", "hint", "See the notes under Config."));
    if (!agent) return this.#show("Disabled", "plain", make("p", "hint", "The config turns this entry off."));
    this.#show("Loading", "busy", make("code", "", agent.card));
    const log = new RequestLog(variablesOf([agent]).flatMap((name) => values[name] ?? []));
    const exchanges = log.begin();
    const isRelayed = !!sessionStorage.getItem(this.#relayKey);
    let loaded: LoadedAgent | undefined;
    let verdict: [state: string, tone: string, ...notes: HTMLElement[]];
    try {
      const fetch = isRelayed ? await relayedFetch(originsOf(agent, values), this.#closed.signal) : directFetch;
      loaded = await loadFromPage(agent, log, { env: values, fetch, signal });
      const { verdict: word, proof } = await probe(loaded.connection, agent, signal, false);
      verdict = word === "works"
        ? ["Ready", "good"]
        : ["Unproven", "warn", make("p", "note warn", `Checked: ${proof}`)];
    } catch (error) {
      const { code, message, reason = message } = error as CallcardError;
      const last = exchanges.at(-1);
      const address = make("code", "", loaded?.connection.endpoint ?? agent.card);
      const hint = code === "ENV_UNSET" ? [make("p", "hint", "Fill it in under Variables, and load again.")] : [];
      const state = code === "UNAUTHENTICATED" ? "Needs credentials" : "Cannot work";
      verdict = [state, "bad", address, make("p", "note bad", reason), ...hint];
      if (last?.isRefused && !isRelayed) {
        loaded = undefined;
        verdict = this.#offerRelay(address, await isListening(last.url), () => this.load(entry, values));
      }
    }
    if (signal.aborted) return;
    this.isReady = verdict[1] === "good";
    const raw = inspector("Raw card and requests", log, exchanges);
    this.#show(...verdict, ...loaded ? this.#describe(loaded, isRelayed) : [], raw);
    if (loaded) this.thread.connect(loaded);
    this.#listener.onSettled(this);
  }

  get hasSkills(): boolean {
    return !!this.element.querySelector("input");
  }

  /** Chooses the skill that was last chosen here, or else the first. Without any, its conversation is only shown. */
  choose(): void {
    const radios = [...this.element.querySelectorAll("input")];
    const radio = radios.find(({ value }) => value === (this.#chosenTool ?? this.thread.lastTool)) ?? radios[0];
    if (radio) radio.click();
    else this.#listener.onChoose(this);
  }

  /** Ends the row's loading and its conversation. */
  close(): void {
    this.#loading?.abort();
    this.#closed.abort();
    this.thread.restart();
  }

  #show(state: string, tone: string, ...content: HTMLElement[]): void {
    const title = make("h3", "clamp", this.entry.id ?? "Pasted URL");
    this.element.replaceChildren(make("header", "", title, make("span", `state ${tone}`, state)), ...content);
  }

  #offerRelay(address: HTMLElement, isUp: boolean, load: () => void): [string, string, ...HTMLElement[]] {
    const offer = button("Call through the playground’s server", () => {
      sessionStorage.setItem(this.#relayKey, "chosen");
      load();
    });
    if (!isUp) {
      const note = make("p", "note bad", "Nothing answers there. Check the address, and that the agent is running.");
      const hint = make("p", "hint", "If it is running, it may be hidden from web pages.");
      return ["Unreachable", "bad", address, note, hint, offer];
    }
    const note = make("p", "note warn", "It is running, but sends no CORS headers that let this page call it.");
    const option = make("code", "", `cors: ["${location.origin}"]`);
    const hint = make("p", "hint", "Or, if it is served with Callcard, give it the option ", option);
    return ["Blocked by CORS", "warn", address, note, offer, hint];
  }

  #describe(
    { connection: { card, dialect, binding }, offers, problems }: LoadedAgent,
    isRelayed: boolean,
  ): HTMLElement[] {
    const skills = make("div", "skills", ...offers.map((offer) => this.#skillChoice(offer)));
    Object.assign(skills, { role: "group", ariaLabel: `Skills of ${card.name}` });
    const facts = [`A2A ${dialect}`, binding, card.capabilities.streaming ? "streams" : "is polled"];
    if (isRelayed) facts.push("through the playground’s server");
    const about = make("p", "hint clamp", make("b", "", card.name), ` · ${card.description}`);
    const parts = [about, skills, make("p", "hint", facts.join(" · "))];
    if (problems.length === 0) return parts;
    const summary = make("summary", "hint", `${problems.length} to fix in its card`);
    return [...parts, make("details", "", summary, ...problems.map((problem) => make("p", "note warn", problem)))];
  }

  #skillChoice(offer: Offer): HTMLElement {
    const radio = Object.assign(make("input", ""), { type: "radio", name: "skill", value: offer.tool });
    radio.addEventListener("click", (event) => {
      this.#chosenTool = offer.tool;
      // Arrow keys click a radio button too, with a count of 0, and must leave the focus on it.
      this.#listener.onChoose(this, offer, event.detail > 0);
    });
    return make("label", "skill", radio, make("b", "clamp", offer.name), make("span", "hint clamp", offer.description));
  }
}

/** The origins that an agent's config names. */
function originsOf({ card, url, allowOrigins = [], oauth }: Agent, values: Values): string[] {
  return filledIn([card, url, ...allowOrigins, oauth?.tokenUrl], values).flatMap((url) => URL.parse(url)?.origin ?? []);
}
