import type { Agent } from "@callcard/a2a";
import { requiredVariables } from "../../../../src/config/variables.ts";
import { byId, make } from "../dom.ts";
import { type Paste, type PastedEntry, readPaste, type Values, variablesOf } from "./paste.ts";

const DEMO = `"agents": {
  "abacus": {
    "card": "${location.origin}/demo",
    "headers": {
      "Authorization": "Bearer \${TOKEN:-demo}"
    }
  }
}`;
/** Long enough that a half-typed line is not called a mistake. */
const TYPING_MS = 350;
/** Where the config's text is kept until the tab closes. Variables are never kept. */
const STORAGE_KEY = "config";

const form = byId<HTMLFormElement>("config-form");
const box = byId<HTMLTextAreaElement>("config");
/** By variable. Only here is a value kept, and it stays while the config does not name it, as during an edit. */
const fields = new Map<string, HTMLInputElement>();

function showFields(agents: Agent[]): void {
  const required = agents.flatMap((agent) => requiredVariables({ agent }));
  const names = variablesOf(agents);
  for (const name of names) {
    const field = fields.get(name) ?? Object.assign(make("input", ""), { type: "password", autocomplete: "off" });
    field.placeholder = required.includes(name) ? "Required" : "Optional: it has a default";
    fields.set(name, field);
  }
  byId("variables").hidden = names.length === 0;
  const list = byId("variable-fields");
  // Moving a field would take the focus from it.
  if (names.join() === [...list.children].map(({ textContent }) => textContent).join()) return;
  list.replaceChildren(...names.map((name) => make("label", "", make("code", "", name), fields.get(name)!)));
}

/** Shows the config's mistakes and variables, and gives its entries. A config that cannot be read changes no field. */
function inspect(): PastedEntry[] | undefined {
  let paste: Paste | undefined;
  let notes: HTMLElement[];
  try {
    paste = readPaste(box.value);
    notes = paste.problems.map((problem) => make("li", "note warn", problem));
    if (paste.servers > 0) notes.push(make("li", "note", "MCP servers are left out: this page calls only agents."));
  } catch (error) {
    notes = [make("li", "note bad", (error as Error).message)];
  }
  box.ariaInvalid = String(!paste);
  byId("config-notes").replaceChildren(...notes);
  if (paste) showFields(paste.entries.flatMap(({ agent }) => agent ?? []));
  return paste?.entries;
}

/** Called with each config that the user loads. Gives false if they then decide against it. */
export type OnLoad = (entries: PastedEntry[], values: Values) => boolean;

/** Starts the form with the config that this tab last had, or else the demo. */
export function startConfigForm(onLoad: OnLoad): void {
  let typing: ReturnType<typeof setTimeout> | undefined;

  function load(): void {
    clearTimeout(typing);
    const entries = inspect();
    if (!entries) return box.focus();
    // A copy, so that what is typed for the next config never reaches the agents of this one.
    const values = [...fields].map(([name, field]) => [name, field.value.trim()]).filter(([, value]) => value);
    byId("stale").hidden = onLoad(entries, Object.fromEntries(values));
  }

  function resetToDemo(): void {
    const isOwn = box.value.trim() && box.value !== DEMO;
    if (isOwn && !confirm("Replace your config with the demo?")) return;
    if (!onLoad(readPaste(DEMO).entries, {})) return;
    box.value = DEMO;
    sessionStorage.removeItem(STORAGE_KEY);
    byId("stale").hidden = true;
    for (const field of fields.values()) field.value = "";
    inspect();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    load();
  });
  form.addEventListener("input", () => byId("stale").hidden = false);
  box.addEventListener("input", () => {
    sessionStorage.setItem(STORAGE_KEY, box.value);
    clearTimeout(typing);
    typing = setTimeout(inspect, TYPING_MS);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  byId("demo").addEventListener("click", resetToDemo);
  box.value = sessionStorage.getItem(STORAGE_KEY) ?? DEMO;
  load();
}
