// Each function takes `URL.hostname`, which has already turned `0x7f.1` and the like into one canonical spelling.

/** Unwraps an IPv4 address from an IPv6 one (mapped, compatible or NAT64), and drops a name's final dot. */
function normalize(hostname: string): string {
  const wrapped = /^\[(?:::ffff:|::|64:ff9b::)(\w+):(\w+)\]$/.exec(hostname);
  if (!wrapped) return hostname.replace(/\.$/, "");
  const words = wrapped.slice(1).map((hex) => parseInt(hex, 16));
  return words.map((word) => `${word >> 8}.${word & 255}`).join(".");
}

/** The address that a server binds to mean "every interface". */
export function isWildcard(hostname: string): boolean {
  return hostname === "0.0.0.0" || hostname === "[::]";
}

/** Whether the host is an IP address, which no DNS record can point elsewhere. */
export function isAddress(hostname: string): boolean {
  return /^(\[.*\]|[\d.]+)$/.test(hostname);
}

export function isLoopback(hostname: string): boolean {
  return /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/.test(normalize(hostname));
}

/** Whether the host, by its spelling alone, is off the public internet. `fetch` does not show what a name resolves to. */
export function isPrivate(hostname: string): boolean {
  const host = normalize(hostname);
  if (host.startsWith("[")) return /^\[(::1?\]|f[c-f]\w\w:)/.test(host);
  if (!/^[\d.]+$/.test(host)) return /^[^.]*$|\.(localhost|local|internal|lan|svc|home\.arpa)$/.test(host);
  const [a, b, c] = host.split(".").map(Number);
  return a === 0 || a === 10 || a === 127 ||
    a >= 224 || // Multicast and reserved.
    (a === 100 && b >= 64 && b <= 127) || // Carrier-grade NAT.
    (a === 169 && b === 254) || // Link-local.
    (a === 172 && b >= 16 && b <= 31) ||
    (a === 192 && b === 168) ||
    (a === 192 && b === 0 && c === 0) || // Protocol assignments.
    (a === 198 && (b === 18 || b === 19)); // Benchmarking.
}
