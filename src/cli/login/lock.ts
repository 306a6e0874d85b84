import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { sleep } from "../../lib/wait.ts";
import { hasSystemCode } from "../system_error.ts";

const RETRY_MS = 25;
/** The holder touches its lock this often. One that has not been touched for `STALE_MS` was left by a dead process. */
const TOUCH_MS = 1000;
const STALE_MS = 6000;

/** Creates the file, unless it is there. */
function create(path: string, holder: string): boolean {
  try {
    writeFileSync(path, holder, { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if (!hasSystemCode(error, "EEXIST")) throw error;
    return false;
  }
}

function isStale(path: string): boolean {
  const touchedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  return Math.abs(Date.now() - touchedAt) > STALE_MS;
}

/** Only one waiter at a time may do this. Otherwise a slow one could remove the lock that a quick one has since taken. */
function removeIfStale(path: string): void {
  if (!isStale(path)) return;
  const guard = `${path}.removing`;
  if (create(guard, "")) {
    if (isStale(path)) rmSync(path, { force: true });
    rmSync(guard, { force: true });
  } else if (isStale(guard)) {
    rmSync(guard, { force: true });
  }
}

/** Does nothing if the lock was taken for stale while this process was suspended. */
function ifHeld(path: string, holder: string, action: () => void): void {
  try {
    if (readFileSync(path, "utf8") === holder) action();
  } catch {
    // The lock is gone, or will soon count as stale.
  }
}

/** Runs `work` while no other process holds the lock file at `path`. */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  const holder = crypto.randomUUID();
  while (!create(path, holder)) {
    removeIfStale(path);
    await sleep(RETRY_MS);
  }
  const touch = (): void => utimesSync(path, new Date(), new Date());
  const timer = setInterval(() => ifHeld(path, holder, touch), TOUCH_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    ifHeld(path, holder, () => rmSync(path));
  }
}
