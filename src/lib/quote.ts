/** Cuts a text to `max` code units and adds "…". It never splits a surrogate pair. */
export function clip(text: string, max: number): string {
  return text.length > max ? `${text.slice(0, max).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** Text for a message: short, in quotes, and with no control character, not even those that JSON leaves alone. */
export function quote(text: string): string {
  return JSON.stringify(clip(text, 300)).replace(/\p{Cc}/gu, " ");
}
