// Shows a draft, and keeps it in step with what the user types and attaches.
import type { JsonObject } from "@callcard/a2a";
import { button, byId, make } from "../dom.ts";
import { exactJson } from "./exact_json.ts";
import { SchemaForm } from "./schema_form.ts";

/** What the user has written to one agent and not yet sent. */
export class Draft {
  text = "";
  files: File[] = [];
  /** By the skill or the question that each is for, so that what is chosen for one never shows in another. */
  readonly forms = new Map<string, SchemaForm>();

  formFor(key: string, schema?: JsonObject): SchemaForm | undefined {
    if (schema && !this.forms.has(key)) this.forms.set(key, new SchemaForm(schema));
    return this.forms.get(key);
  }
}

const MAX_BYTES = 20 * 1024 * 1024;

export const message = byId<HTMLTextAreaElement>("message");
let draft = new Draft();
let listed: File[] = [];
let onChange = (): void => {};

/** A message that is all one JSON object or list is sent as data. */
export function dataIn(text: string): unknown {
  return /^\s*[{[]/.test(text) ? exactJson(text) : undefined;
}

export function whyNotAttached({ size }: File): string | undefined {
  return size > MAX_BYTES ? "it is over 20 MiB" : size === 0 ? "it is empty" : undefined;
}

function setFiles(files: File[]): void {
  draft.files = files;
  onChange();
}

function showAttached(file: File): HTMLElement {
  const reason = whyNotAttached(file);
  const remove = button("×", () => setFiles(draft.files.filter((other) => other !== file)));
  remove.ariaLabel = `Remove ${file.name}`;
  const label = make("span", "", reason ? `${file.name} is not attached: ${reason}` : file.name);
  label.title = file.name;
  return make("li", reason ? "note bad" : "note", label, remove);
}

export function showDraft(next: Draft, form?: SchemaForm): void {
  draft = next;
  // Setting what is there already would move the cursor.
  if (message.value !== draft.text) message.value = draft.text;
  if (byId("form").firstChild !== form?.element) byId("form").replaceChildren(...form ? [form.element] : []);
  if (listed !== draft.files) byId("attachments").replaceChildren(...(listed = draft.files).map(showAttached));
}

/** Takes text, and files that are picked, dropped anywhere on the page, or pasted into the message. */
export function startComposer(onInput: () => void, onSubmit: () => void): void {
  onChange = onInput;
  const picker = byId<HTMLInputElement>("files");
  function attach(event: Event, files?: FileList | null): void {
    if (!files?.length) return;
    event.preventDefault();
    setFiles([...draft.files, ...files]);
    picker.value = "";
  }
  byId("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", (event) => attach(event, picker.files));
  message.addEventListener("paste", (event) => attach(event, event.clipboardData?.files));
  document.addEventListener("drop", (event) => attach(event, event.dataTransfer?.files));
  // Without this the browser would open a dropped file in place of the page.
  document.addEventListener("dragover", (event) => event.preventDefault());
  byId("composer").addEventListener("input", () => {
    draft.text = message.value;
    onChange();
  });
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  message.addEventListener("keydown", (event) => {
    // While an input method is composing, Enter picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    onSubmit();
  });
}
