// An agent's question for a person: an approval, a form, or words.
import type { PersonQuestion } from "@callcard/a2a/chat";

export type Answer = (id: string, approved: boolean, reason?: string) => void;

interface Field {
  type?: string;
  title?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
}

const SIMPLE = ["string", "number", "integer", "boolean"];

/** What was last sent for each question, so that a form which is refused comes back filled in. */
const drafts = new Map<string, FormData>();

function Input({ name, field, required, draft }: { name: string; field: Field; required: boolean; draft?: FormData }) {
  const { type, minimum, maximum } = field;
  const shared = { name, required, defaultValue: String(draft?.get(name) ?? "") };
  if (type === "boolean") return <input name={name} type="checkbox" defaultChecked={draft?.has(name)} />;
  if (field.enum) {
    return (
      <select {...shared}>
        <option value="">Choose…</option>
        {field.enum.map((choice, index) => <option key={index}>{String(choice)}</option>)}
      </select>
    );
  }
  if (type === "string") return <input {...shared} />;
  return <input {...shared} type="number" min={minimum} max={maximum} step={type === "integer" ? 1 : "any"} />;
}

function valuesOf(form: FormData, fields: [string, Field][]): object {
  return Object.fromEntries(fields.map(([name, { type }]) => {
    const text = form.get(name) || undefined;
    return [name, type === "boolean" ? !!text : type === "string" || !text ? text : Number(text)];
  }));
}

export function Question(
  { id, question, isBusy, answer }: { id: string; question: PersonQuestion; isBusy: boolean; answer: Answer },
) {
  const { text, schema, decision, problem } = question;
  const all = Object.entries<Field>(Object(schema?.properties));
  // Anything that has no input here is typed as JSON.
  const hasForm = !!decision || (all.length > 0 && all.every(([, field]) => SIMPLE.includes(field?.type ?? "")));
  const fields = hasForm ? all.filter(([name, field]) => name !== decision && SIMPLE.includes(field?.type ?? "")) : [];
  const required = [schema?.required].flat();
  const key = `${question.taskId} ${question.questionId}`;

  function submit(form: FormData) {
    drafts.set(key, form);
    answer(id, true, hasForm ? JSON.stringify(valuesOf(form, fields)) : String(form.get("answer")));
  }

  return (
    <form onSubmit={(event) => (event.preventDefault(), submit(new FormData(event.currentTarget)))}>
      <fieldset disabled={isBusy}>
        <legend>{text}</legend>
        {problem && <p role="alert">{problem}</p>}
        {fields.map(([name, field]) => (
          <label key={name}>
            {String(field.title ?? name)}{" "}
            <Input name={name} field={field} required={required.includes(name)} draft={drafts.get(key)} />
          </label>
        ))}
        {!hasForm && (
          <label>
            {schema ? "Your answer, as JSON" : "Your answer"} <input name="answer" required />
          </label>
        )}
        <div className="row">
          {/* The second click of a double click could land on the next question. */}
          <button type="submit" className="primary" onClick={(event) => event.detail > 1 && event.preventDefault()}>
            {decision ? "Approve" : "Send answer"}
          </button>
          <button type="button" onClick={(event) => event.detail > 1 || answer(id, false)}>Decline</button>
        </div>
      </fieldset>
    </form>
  );
}
