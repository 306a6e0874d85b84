// Gives the process a `fetch` that reaches only loopback, since VoltAgent has requests that no setting switches off.
const realFetch = globalThis.fetch;

globalThis.fetch = (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  return hostname === "127.0.0.1"
    ? realFetch(input, init)
    : Promise.reject(new TypeError(`${hostname} is not loopback`));
};
