/** The reason of an abort that leaves a call's remote task running. Any reason with `detach: true` does so. */
export class Detach extends Error {
  override name = "AbortError";
  readonly detach = true;
}
