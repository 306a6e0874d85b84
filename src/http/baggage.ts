// W3C Baggage (https://www.w3.org/TR/baggage/). It carries the count of agents that a request has passed through, since
// other makers' traced agents hand it on without knowing what it is.
import { AsyncVariable } from "../platform/async_context.ts";

const HOPS = "callcard.hops";
/** The specification has everyone pass on this many members and bytes, and lets them drop the rest. */
const MAX_MEMBERS = 64;
const MAX_BYTES = 8192;
const MEMBER = /^([\w!#$%&'*+.^`|~-]+)[ \t]*=[ \t]*([\t -~]*)$/;

/** That of the served turn which the running code belongs to. */
let ambient: AsyncVariable<string> | undefined;
let callsOthers = false;

/** An instrumented `fetch` adds its own copy of the members, so each key counts once, and the highest count holds. */
function read(headers: unknown[]): { hops: number; others: string[] } {
  const others = new Map<string, string>();
  let hops = 0;
  for (const member of headers.filter((header) => typeof header === "string").join().split(",")) {
    const [whole, key, value] = MEMBER.exec(member.trim()) ?? [];
    if (key === HOPS) hops = Math.max(hops, Math.min(parseInt(value, 10) || 0, Number.MAX_SAFE_INTEGER - 1));
    else if (whole && !others.has(key)) others.set(key, whole);
  }
  return { hops, others: [...others.values()] };
}

/** The count comes first, where nobody who shortens the header drops it. */
function write(hops: number, others: string[]): string {
  const members = hops ? [`${HOPS}=${hops}`] : [];
  let bytes = members.join().length;
  for (const member of others) {
    if (members.length === MAX_MEMBERS || bytes + member.length >= MAX_BYTES) continue;
    bytes += member.length + 1;
    members.push(member);
  }
  return members.join();
}

/** The valid members of these headers as one header, within the specification's limits. */
export function cleanBaggage(...headers: unknown[]): string | undefined {
  const { hops, others } = read(headers);
  return write(hops, others) || undefined;
}

/** How many agents the request with this header has passed through. */
export function hopsIn(baggage: string | undefined): number {
  return baggage ? read([baggage]).hops : 0;
}

/** The header for the calls that an agent makes for a request. */
export function onwardBaggage(baggage: string | undefined): string {
  if (!baggage) return `${HOPS}=1`;
  const { hops, others } = read([baggage]);
  return write(hops + 1, others);
}

/** The header for a call: the one that it was given, or else that of the served turn in which it is made. */
export function baggageFor({ baggage }: { baggage?: string }): string | undefined {
  callsOthers = true;
  return baggage ?? ambient?.get();
}

/**
 * Runs a turn so that the calls which its code makes by itself are counted too. An async context slows every promise on
 * Node 20, so none is kept for a request without baggage in a process that has never called anyone.
 */
export function withOnwardBaggage<Result>(received: string | undefined, work: () => Result): Result {
  if (!received && !callsOthers && !ambient) return work();
  ambient ??= new AsyncVariable();
  return ambient.run(onwardBaggage(received), work);
}
