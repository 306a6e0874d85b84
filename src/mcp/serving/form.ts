// An MCP form is flat, and has only text, numbers, booleans and choices. Any other value is typed in as JSON.
import type { ClientCapabilities, ElicitRequestFormParams } from "@modelcontextprotocol/server";
import { isObject, type JsonObject, textOf, tryParse } from "../../lib/json.ts";
import { Notifier } from "../../lib/notifier.ts";
import { clip } from "../../lib/quote.ts";
import type { Answer } from "../../tool/converse.ts";
import { fieldsOf, type SchemaField } from "../../tool/fields.ts";
import type { Conversation } from "../../tool/tool.ts";

type FormSchema = ElicitRequestFormParams["requestedSchema"];

/** The one field of a form whose answer is not an object. */
const ANSWER = "answer";
const FORMATS: unknown[] = ["email", "uri", "date", "date-time"];
const MAX_SCHEMA_CHARS = 500;
/** How long a user gets to answer before the question goes to the model as text instead. */
export const ANSWER_MS = 600_000;

/** How to turn a form's fields back into the answer. */
export interface FormLayout {
  /** `text` and `value` forms have one field. An `object` form has one for each property. */
  kind: "text" | "value" | "object";
  /** The fields that hold JSON text. */
  jsonFields: string[];
}

/** An empty `elicitation` means forms: it is all that clients declared before there were other modes. */
export function showsForms(capabilities: ClientCapabilities | undefined): boolean {
  const modes = capabilities?.elicitation;
  return modes !== undefined && (modes.form !== undefined || modes.url === undefined);
}

/** The form for a question. Without a schema, it takes a line of text. */
export function formFor(schema: JsonObject | undefined): { requestedSchema: FormSchema; layout: FormLayout } {
  const fields = fieldsOf(schema ?? { type: "string" }, schema, 1);
  const kind = fields[0].path.length > 0 ? "object" : schema ? "value" : "text";
  const nameOf = ({ path: [name = ANSWER] }: SchemaField): string => name;
  const properties = Object.fromEntries(fields.map((field) => [nameOf(field), {
    ...kind !== "object" && { title: "Your answer" },
    ...pick(field.schema, "string", ["title", "description"]),
    ...plainField(field) ?? jsonField(field.schema),
  }])) as FormSchema["properties"];
  const required = fields.filter((field) => field.isRequired).map(nameOf);
  const jsonFields = fields.filter((field) => !plainField(field)).map(nameOf);
  return { requestedSchema: { type: "object", properties, required }, layout: { kind, jsonFields } };
}

/** What the user filled in, or nothing if the reply holds no answer. The agent checks it. */
export function answerIn(reply: unknown, { kind, jsonFields }: FormLayout): Answer | undefined {
  if (!isObject(reply) || reply.action !== "accept" || !isObject(reply.content)) return undefined;
  const values = Object.fromEntries(
    Object.entries(reply.content).flatMap(([name, value]) => {
      if (!jsonFields.includes(name) || typeof value !== "string") return [[name, value]];
      const parsed = tryParse(value);
      return value.trim() ? [[name, parsed === undefined ? value : parsed]] : [];
    }),
  );
  if (kind === "object") return { args: { data: values }, isPerson: true };
  const value = kind === "text" ? textOf(values[ANSWER]) : values[ANSWER];
  // A tool reads a string in `data` as JSON, which keeps the text "12" apart from the number.
  const args = kind === "text" ? { task: value } : { data: JSON.stringify(value) };
  return value === undefined ? undefined : { args, isPerson: true };
}

/** The keywords that are set to a value of the right type. A client refuses a whole form for one that is not. */
function pick(schema: JsonObject, type: "string" | "number" | "boolean", keywords: string[]): JsonObject {
  // deno-lint-ignore valid-typeof
  return Object.fromEntries(keywords.filter((key) => typeof schema[key] === type).map((key) => [key, schema[key]]));
}

/** The field for a value that a form can show as it is. */
function plainField({ type, choices, titles = [], item, schema }: SchemaField): JsonObject | undefined {
  const areTexts = (values?: unknown[]): boolean => !!values?.every((value) => typeof value === "string");
  if (choices && areTexts(choices)) {
    const oneOf = choices.map((value, index) => ({ const: value, title: titles[index] }));
    // Older clients know only `enum`.
    const options = oneOf.some((choice) => choice.title !== choice.const) ? { oneOf } : { enum: choices };
    return { type: "string", ...options, ...pick(schema, "string", ["default"]) };
  }
  if (type === "boolean") return { type, ...pick(schema, "boolean", ["default"]) };
  if (type === "number" || type === "integer") {
    return { type, ...pick(schema, "number", ["minimum", "maximum", "default"]) };
  }
  if (type === "string") {
    const texts = pick(schema, "string", FORMATS.includes(schema.format) ? ["format", "default"] : ["default"]);
    return { type, ...pick(schema, "number", ["minLength", "maxLength"]), ...texts };
  }
  if (!item || !areTexts(item.choices)) return undefined;
  return { type, items: { type: "string", enum: item.choices }, ...pick(schema, "number", ["minItems", "maxItems"]) };
}

function jsonField({ title: _title, description, $schema: _dialect, ...rest }: JsonObject): JsonObject {
  const hint = `JSON that matches ${clip(JSON.stringify(rest), MAX_SCHEMA_CHARS)}`;
  return { type: "string", description: textOf(description) ? `${description} (${hint})` : hint };
}

/**
 * A form that a client of a 2025 revision has been sent. A user may take longer over it than the client waits for a call,
 * so the next call can wait for it. It holds no promise or timer, which on Workers would end with their request.
 */
export class OpenForm {
  /** The client's reply, if it has given one. */
  reply: unknown;
  readonly #expiresAt = Date.now() + ANSWER_MS;
  readonly #notifier = new Notifier();
  #isClosed = false;

  get isExpired(): boolean {
    return Date.now() >= this.#expiresAt;
  }

  /** Called with the client's reply, or with nothing if none will come. */
  close(reply?: unknown): void {
    this.reply = reply;
    this.#isClosed = true;
    this.#notifier.notify();
  }

  /** Waits for the form to close or expire, but no longer than `ms` or the signal allows. Says whether it did. */
  async endsWithin(ms: number, signal: AbortSignal): Promise<boolean> {
    const leftMs = this.#expiresAt - Date.now();
    const wake = (): void => this.#notifier.notify();
    signal.addEventListener("abort", wake);
    if (!this.#isClosed && !signal.aborted) await this.#notifier.wait(Math.min(ms, leftMs));
    signal.removeEventListener("abort", wake);
    return this.#isClosed || leftMs <= ms;
  }
}

/** Forms by a key. Those that have expired are forgotten. */
export class OpenForms {
  readonly #forms = new Map<unknown, OpenForm>();

  add(key: unknown, form: OpenForm): void {
    for (const [other, { isExpired }] of this.#forms) if (isExpired) this.#forms.delete(other);
    this.#forms.set(key, form);
  }

  take(key: unknown): OpenForm | undefined {
    const form = this.#forms.get(key);
    this.#forms.delete(key);
    return form?.isExpired ? undefined : form;
  }
}

const leftOpen = new WeakMap<Conversation, OpenForms>();

/** The forms of a conversation that have outlasted their calls. */
export function formsLeftOpen(conversation: Conversation = {}): OpenForms {
  const forms = leftOpen.get(conversation) ?? new OpenForms();
  leftOpen.set(conversation, forms);
  return forms;
}
