/** Cuts a text to `max` code units and adds "…". It never splits a surrogate pair. */
export function clip(text: string, max: number): string {
  return text.length > max ? `${text.slice(0, max).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** Text for a message: short, in quotes, and with no control character, not even those that JSON leaves alone. */
export function quote(text: string): string {
  return JSON.stringify(clip(text, 300)).replace(/\p{Cc}/gu, " ");
}

/** Text that stays one word when a command is pasted into a shell, although an agent may have chosen it. */
export function shellWord(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  // To fish, a backslash is special even inside single quotes.
  return `'${text.replace(/\p{Cc}/gu, "\ufffd").replace(/['\\]/g, "'\\$&'")}'`;
}
