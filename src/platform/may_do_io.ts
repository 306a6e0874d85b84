/** False at the top of a Worker's module, where workerd refuses every request and timer. It offers no way to ask. */
export function mayDoIo(): boolean {
  try {
    clearTimeout(setTimeout(() => {}));
    return true;
  } catch {
    return false;
  }
}
