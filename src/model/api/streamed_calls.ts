import { type JsonObject, textOf } from "../../lib/json.ts";
import { objectOf, readArguments } from "../model.ts";
import { isWhole, joinArguments } from "./style.ts";

interface StreamedCall {
  id?: string;
  index?: unknown;
  function: { name?: string; arguments: string };
  extra_content?: unknown;
}

/** Whether a piece begins a call of its own, although its id or its index is that of `call`. */
function isAnother(call: StreamedCall, piece: StreamedCall): boolean {
  const { name, arguments: args } = piece.function;
  const before = call.function;
  if (piece.id && call.id && piece.id !== call.id) return !!name || isWhole(before.arguments);
  if (!name || !before.name) return false;
  if (name !== before.name) return true;
  // The same name again is a repeat while the arguments are open, and after that only for one id at one index.
  if (!isWhole(before.arguments)) return false;
  if (piece.index !== call.index) return true;
  if (!args.trimStart().startsWith("{")) return !piece.id && !!args;
  return !piece.id || before.arguments.trim() !== "{}" && args !== before.arguments;
}

/**
 * Joins the pieces of Chat Completions' tool calls. Servers and gateways leave out the index or the id, give every call
 * the same one, or give every piece a new one, so no one of them is enough.
 */
export class StreamedCalls {
  readonly all: StreamedCall[] = [];
  readonly #byId = new Map<string | undefined, StreamedCall>();
  readonly #byIndex = new Map<unknown, StreamedCall>();

  add({ id, index, function: given, extra_content }: JsonObject): void {
    const name = textOf(objectOf(given).name);
    const piece = { id: textOf(id), index, function: { name, arguments: readArguments(objectOf(given).arguments) } };
    let call = this.#likeliest(piece);
    if (!call || isAnother(call, piece)) this.all.push(call = { index, function: { arguments: "" } });
    call.id ??= piece.id;
    call.extra_content ??= extra_content;
    call.function.name ??= name;
    call.function.arguments = joinArguments(call.function.arguments, piece.function.arguments);
    if (piece.id) this.#byId.set(piece.id, call);
    this.#byIndex.set(index, call);
  }

  #likeliest({ id, index, function: { name } }: StreamedCall): StreamedCall | undefined {
    const atIndex = this.#byIndex.get(index);
    const withId = this.#byId.get(id);
    if (withId) return atIndex?.id === id ? atIndex : withId;
    return atIndex ?? (name || id && !this.#isOpen() ? undefined : this.all.at(-1));
  }

  #isOpen(): boolean {
    return !isWhole(this.all.at(-1)?.function.arguments ?? "{}");
  }
}
