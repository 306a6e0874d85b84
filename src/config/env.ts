import { CallcardError, ConfigError, messageOf } from "../lib/errors.ts";
import { readScalar } from "./keys.ts";

/**
 * Where references such as `${TOKEN}` get their values: a function, or a record such as a Worker's bindings. A value may
 * be a promise, or a binding with `get()`, as a secret store's is.
 */
export type Env = ((name: string) => string | undefined | Promise<string | undefined>) | object;

type OnValue = (value: string, name: string) => void;

// One pass over the template, so a value is never expanded again. The groups are: the inside of `${…}`, its closing
// brace, the inside of `{env:…}` or `{file:…}`, the name in `$<NAME>`, and the name in `$NAME`, or `$` for `$$`.
const REFERENCE =
  /\$\{([^{}]*)(\})?|(?<!\$)\{((?:env|file):[^{}"]+)\}|\$<([A-Za-z_]\w*)>|(?<![\p{L}\p{N}_$])\$(\$|[A-Z_][A-Z\d_]*(?![\p{L}\p{N}_]))/gu;
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s;

/** What a match of `REFERENCE` holds, such as `NAME:-default` or `input:x`. Empty for a `${` that is never closed. */
function referenceIn([, braced, closingBrace, prefixed, angled, bare]: (string | undefined)[]): string {
  return (closingBrace ? braced : prefixed ?? angled ?? bare) ?? "";
}

/** One variable as `env` has it, with a promise for whatever has to be waited for. */
export function read(env: Env, name: string): unknown {
  if (env instanceof Promise) return env.then((env) => read(env, name));
  const found = typeof env === "function" ? env(name) : (env as Record<string, unknown>)[name];
  // A KV namespace has `get` too, and wants a key.
  if (typeof found?.get === "function" && !found.get.length) return Promise.resolve(found.get());
  return found?.then ? Promise.resolve(found) : found;
}

/** The text of one variable, if it is at hand. Bindings that are not text, such as a database, count as unset. */
export function lookUp(env: Env, name: string): string | undefined {
  const found = read(env, name);
  if (found instanceof Promise) found.catch(() => {});
  return readScalar(found);
}

/** The user's home folder, on Unix or Windows. */
export function homeFolder(env: Env): string | undefined {
  return lookUp(env, "HOME") || lookUp(env, "USERPROFILE");
}

function resolve(reference: string, env: Env, where: string, onValue?: OnValue): string {
  // `${/}` is the editors' short form.
  const [, name, fallback] = VARIABLE.exec(reference === "/" ? "pathSeparator" : reference) ?? [];
  if (!name) {
    // Anything else is not quoted: it may be a piece of a literal secret.
    const what = /^(input|file):/.test(reference)
      ? `${JSON.stringify(reference)}, which only an editor or another client can fill in`
      : 'a "${" that is not a reference';
    throw new ConfigError("ENV_UNSUPPORTED", `${where} has ${what}; use an environment variable, written \${NAME}`);
  }
  const needs = `${where} needs the environment variable "${name}"`;
  let value: string | undefined;
  try {
    value = lookUp(env, name);
  } catch (error) {
    if (error instanceof CallcardError) throw new ConfigError(error.code, `${needs}: ${error.message}`);
    throw new ConfigError("ENV_UNSET", `${needs}, and "env" failed: ${messageOf(error)}`, { retryable: true });
  }
  if (!value && fallback !== undefined) return fallback;
  if (value === undefined) throw new ConfigError("ENV_UNSET", `${needs}, which is not set`);
  if (/[\r\n\0]/.test(value)) {
    throw new ConfigError("ENV_INVALID", `${needs}, whose value has a line break or a NUL; remove it`);
  }
  if (value) onValue?.(value, name);
  return value;
}

/**
 * Replaces the references in a template. `where` starts the message of an error, as in `header "Authorization"`.
 * `onValue` is called with each value taken from the environment, so that the caller can keep it out of what it shows.
 */
export function expand(template: string, env: Env, where: string, onValue?: OnValue): string {
  return template.replace(
    REFERENCE,
    (...match: string[]) => match[0] === "$$" ? "$" : resolve(referenceIn(match), env, where, onValue),
  );
}

/** The names of the variables that a template reads, each once. */
export function references(template: string): string[] {
  const names = [...template.matchAll(REFERENCE)].flatMap((match) => VARIABLE.exec(referenceIn(match))?.[1] ?? []);
  return [...new Set(names)];
}
