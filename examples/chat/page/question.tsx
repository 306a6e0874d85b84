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

function Input({ name, field, required }: { name: string; field: Field; required: boolean }) {
  const { type, minimum, maximum } = field;
  if (type === "boolean") return <input name={name} type="checkbox" />;
  if (field.enum) {
    return (
      <select name={name} required={required}>
        <option value="">Choose…</option>
        {field.enum.map((choice, index) => <option key={index}>{String(choice)}</option>)}
      </select>
    );
  }
  if (type === "string") return <input name={name} required={required} />;
  return (
    <input
      name={name}
      required={required}
      type="number"
      min={minimum}
      max={maximum}
      step={type === "integer" ? 1 : "any"}
    />
  );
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

  function submit(form: FormData) {
    answer(id, true, hasForm ? JSON.stringify(valuesOf(form, fields)) : String(form.get("answer")));
  }

  return (
    <form onSubmit={(event) => (event.preventDefault(), submit(new FormData(event.currentTarget)))}>
      <fieldset disabled={isBusy}>
        <legend>{text}</legend>
        {problem && <p role="alert">{problem}</p>}
        {fields.map(([name, field]) => (
          <label key={name}>
            {String(field.title ?? name)} <Input name={name} field={field} required={required.includes(name)} />
          </label>
        ))}
        {!hasForm && (
          <label>
            {schema ? "Your answer, as JSON" : "Your answer"} <input name="answer" required />
          </label>
        )}
        <div className="row">
          <button type="submit" className="primary">{decision ? "Approve" : "Send answer"}</button>
          <button type="button" onClick={() => answer(id, false)}>Decline</button>
        </div>
      </fieldset>
    </form>
  );
}
