/** About the length of the value's JSON, without the cost of writing it. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length + 3;
  let size = 8;
  if (Array.isArray(value)) {
    for (const item of value) size += sizeOf(item);
  } else if (typeof value === "object") {
    for (const key in value) size += key.length + sizeOf((value as Record<string, unknown>)[key]);
  }
  return size;
}
