// Reads a server's list of tools again when it may have changed.

/** How long to wait after news of a change, since more may follow. */
const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 30_000;

export interface ChangeFollower {
  /** Notes that the list may have changed. It is read again soon. */
  markStale(): void;
  /** Reads it now, if it is stale. If that fails, the old one stays, and is still stale. */
  catchUp(): Promise<void>;
  stop(): void;
}

export function followChanges<Listing>(
  list: () => Promise<Listing>,
  onChange: (listing: Listing) => void,
): ChangeFollower {
  /** How many times it may have changed, and how many of those `onChange` has been told of. */
  let [seen, told] = [0, 0];
  let isStopped = false;
  let timer: ReturnType<typeof setTimeout> | undefined;

  async function catchUp(): Promise<void> {
    const count = seen;
    if (count === told) return;
    const listing = await list();
    // A later reading may have come first.
    if (count <= told) return;
    told = count;
    onChange(listing);
  }

  /** Waits twice as long each time that the list is still stale, since some servers send the news with every list. */
  function catchUpAfter(ms: number): void {
    if (isStopped) return;
    timer = setTimeout(async () => {
      await catchUp().catch(() => {});
      timer = undefined;
      if (seen > told && ms < MAX_DELAY_MS) catchUpAfter(ms * 2);
    }, ms);
  }

  return {
    markStale() {
      seen++;
      if (timer === undefined) catchUpAfter(FIRST_DELAY_MS);
    },
    catchUp,
    stop() {
      isStopped = true;
      clearTimeout(timer);
    },
  };
}
