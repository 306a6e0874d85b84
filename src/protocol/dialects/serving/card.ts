import type { JsonObject } from "../../../lib/json.ts";

/** Where a user signs in, and the scopes to ask for. */
export type CardSignIn =
  & ({ openIdConnectUrl: string } | { authorizationUrl: string; tokenUrl: string })
  & { scopes: string[] };

/** How to authenticate: an HTTP scheme, perhaps with a provider that issues its tokens, or a key in a header. */
export type CardScheme = { scheme: string; bearerFormat?: string; signIn?: CardSignIn } | { header: string };

/** What a served card says, in no dialect. */
export interface CardFacts {
  /** `name`, `description`, `version`, `skills` and the other fields that every dialect spells alike. */
  common: JsonObject;
  /** The agent's public address, without a trailing slash. */
  url: string;
  push: boolean;
  extendedCard: boolean;
  extensions: readonly unknown[];
  scheme?: CardScheme;
}

/** One card for all dialects: each client finds its own fields and ignores the others'. */
export function writeCard({ common, url, push, extendedCard, extensions, scheme }: CardFacts): JsonObject {
  return {
    ...common,
    supportedInterfaces: [
      { url: `${url}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      { url: `${url}/`, protocolBinding: "JSONRPC", protocolVersion: "0.3" },
    ],
    capabilities: {
      streaming: true,
      pushNotifications: push,
      ...(extendedCard && { extendedAgentCard: true }),
      ...(extensions.length > 0 && { extensions }),
    },
    ...(scheme && writeSecurity(scheme)),
    url: `${url}/`,
    protocolVersion: "0.3.0",
    preferredTransport: "JSONRPC",
    ...(extendedCard && { supportsAuthenticatedExtendedCard: true }),
  };
}

/** A scheme's name, its fields as both 0.3 and 1.0 write them, and the scopes that it needs. */
type NamedScheme = [name: string, fields: JsonObject, scopes: string[]];

function writeSignIn({ scopes, ...urls }: CardSignIn): NamedScheme {
  if ("openIdConnectUrl" in urls) {
    return ["oidc", { type: "openIdConnect", ...urls, openIdConnectSecurityScheme: urls }, scopes];
  }
  const described = Object.fromEntries(scopes.map((scope) => [scope, scope]));
  const flows = { authorizationCode: { ...urls, scopes: described } };
  return ["oauth2", { type: "oauth2", flows, oauth2SecurityScheme: { flows } }, scopes];
}

function namedSchemes(scheme: CardScheme): NamedScheme[] {
  if ("header" in scheme) {
    const name = scheme.header;
    return [["apiKey", { type: "apiKey", in: "header", name, apiKeySecurityScheme: { location: "header", name } }, []]];
  }
  const { signIn, ...http } = scheme;
  const plain: NamedScheme = [http.scheme.toLowerCase(), { type: "http", ...http, httpAuthSecurityScheme: http }, []];
  return signIn ? [plain, writeSignIn(signIn)] : [plain];
}

/** A caller may use any one of the schemes. */
function writeSecurity(scheme: CardScheme): JsonObject {
  const schemes = namedSchemes(scheme);
  return {
    securitySchemes: Object.fromEntries(schemes.map(([name, fields]) => [name, fields])),
    securityRequirements: schemes.map(([name, , list]) => ({ schemes: { [name]: { list } } })),
    security: schemes.map(([name, , scopes]) => ({ [name]: scopes })),
  };
}
