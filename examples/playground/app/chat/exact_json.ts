/** What browsers have, and TypeScript does not yet describe. */
const ExactJson = JSON as unknown as {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(source: string): unknown;
};

/** The value of a JSON text, if it is one. A number that JavaScript could round is written out again as it was typed. */
export function exactJson(text: string): unknown {
  try {
    return ExactJson.parse(text, (_key, value, { source }) => {
      const mayChange = typeof value === "number" && /[\d.]{16}|e/i.test(source);
      return mayChange ? ExactJson.rawJSON(source) : value;
    });
  } catch {
    return undefined;
  }
}
