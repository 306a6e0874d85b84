const MIB = 1024 * 1024;

export function isOnWorkers(): boolean {
  return globalThis.navigator?.userAgent === "Cloudflare-Workers";
}

/** The default for a limit on memory, in bytes, from its sizes in MiB. A Worker's isolate has 128 MB for everything. */
export function memoryDefault({ usually, onWorkers }: { usually: number; onWorkers: number }): number {
  return (isOnWorkers() ? onWorkers : usually) * MIB;
}
