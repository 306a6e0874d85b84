// A form for a JSON Schema, with the fields that the command line would ask for.
import type { JsonObject } from "@callcard/a2a";
import { textOf } from "../../../../src/lib/json.ts";
import { assemble, fieldsOf, hintFor, labelOf, readField, type SchemaField } from "../../../../src/tool/fields.ts";
import { jsonChecker } from "../../../../src/tool/schema/check.ts";
import { escapeKey } from "../../../../src/tool/schema/rules.ts";
import { make } from "../dom.ts";
import { exactJson } from "./exact_json.ts";
import type { Fault } from "./faults.ts";

interface Row {
  field: SchemaField;
  title: string;
  choices?: unknown[];
  control: HTMLInputElement | HTMLSelectElement;
  fault: HTMLElement;
}

/** Nothing is chosen or filled in beforehand, so that no approval is given by default. */
function rowFor(field: SchemaField): Row {
  const { choices, titles = [] } = field.type === "boolean" ? { choices: [true, false], titles: ["Yes", "No"] } : field;
  const options = titles.map((title, at) => new Option(choices?.[at] === field.default ? `${title} (default)` : title));
  const usual = textOf(field.default) ?? JSON.stringify(field.default ?? undefined);
  const control = choices
    ? make("select", "", new Option("Choose…", ""), ...options)
    : Object.assign(make("input", ""), { placeholder: usual ? `Default: ${usual}` : hintFor(field) });
  const title = textOf(field.schema.title) ?? labelOf(field);
  return { field, title, choices, control, fault: Object.assign(make("span", "fault"), { role: "alert" }) };
}

/** A field's value, or `undefined` if it has none or cannot be read. */
function valueOf({ field, choices, control }: Row): unknown {
  if ("selectedIndex" in control) return choices?.[control.selectedIndex - 1];
  const text = control.value.trim();
  if (!text) return field.isRequired ? field.default : undefined;
  const isJson = field.type !== "string" && (!field.item || text.startsWith("["));
  return (isJson ? exactJson(text) : undefined) ?? readField(text, field);
}

export class SchemaForm {
  readonly element = Object.assign(make("fieldset", "fields"), { ariaLabel: "Form" });
  readonly schema: JsonObject;
  readonly #rows: Row[];

  constructor(schema: JsonObject) {
    this.schema = schema;
    this.#rows = fieldsOf(schema).map(rowFor);
    for (const { field: { isRequired, about }, title, control, fault } of this.#rows) {
      const name = make("span", "clamp", isRequired ? title : `${title} (optional)`);
      const hint = make("span", "hint clamp", about === title ? "" : about ?? "");
      this.element.append(make("label", "", name, control, fault, hint));
    }
    this.element.addEventListener("input", () => this.showFaults([]));
  }

  get isEmpty(): boolean {
    return this.#rows.every(({ control }) => !control.value);
  }

  /** The form's value, or `undefined` after pointing out what needs mending. */
  async read(): Promise<unknown> {
    const values = this.#rows.map(valueOf);
    const unread = this.#rows.flatMap(({ field, control }, at) => {
      if (values[at] !== undefined || !(field.isRequired || control.value.trim())) return [];
      return { pointer: pointerOf(field), message: control.value ? `expected ${hintFor(field)}` : "this is needed" };
    });
    // `assemble` would round a long number, so it is given the values' places, which are then filled in.
    const shape = assemble(this.#rows.map(({ field }, at) => [field, values[at] === undefined ? undefined : at]));
    const data = JSON.parse(JSON.stringify(shape ?? {}), (_key, at) => typeof at === "number" ? values[at] : at);
    const checked = unread.length ? { problems: unread } : await jsonChecker(this.schema, { isForeign: true })(data);
    if (!("problems" in checked)) return data;
    this.showFaults(checked.problems);
  }

  /** Shows each fault at its field, and moves the cursor to the first. One that is no field's is shown at the top. */
  showFaults(faults: Fault[]): void {
    const rowOf = ({ pointer }: Fault): Row | undefined =>
      this.#rows.find(({ field }) => `${pointer.replace(/^#/, "")}/`.startsWith(`${pointerOf(field)}/`));
    for (const row of this.#rows) {
      const own = faults.filter((fault) => (rowOf(fault) ?? this.#rows[0]) === row);
      row.fault.textContent = own.map((fault) => `${rowOf(fault)?.title ?? "The form"}: ${fault.message}`).join("\n");
      row.control.ariaInvalid = String(own.length > 0);
    }
    this.element.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }
}

function pointerOf({ path }: SchemaField): string {
  return path.map((key) => `/${escapeKey(key)}`).join("");
}
