// What a card must look like: in 1.0 by the specification's `a2a.proto`, and in 0.3 by its `a2a.json`.

/** What one value must be. */
export type Shape =
  // `isOptional` is protobuf's `optional`, which tells a value that is absent from one at its default.
  & { isRequired?: boolean; isOptional?: boolean }
  & (
    | { kind: "text"; example: string; choices?: string[]; format?: "url" | "version" }
    | { kind: "boolean" }
    | { kind: "list" | "map"; of: Shape }
    /** With `takesOne`, exactly one of its fields is set. */
    | { kind: "object"; fields: Record<string, Shape>; takesOne?: boolean }
    /** An object whose `type` says which of these it is. */
    | { kind: "tagged"; types: Record<string, Shape> }
  );

const text = (example = "…"): Shape => ({ kind: "text", example });
const url = (example = "https://example.com"): Shape => ({ kind: "text", example, format: "url" });
const list = (of: Shape): Shape => ({ kind: "list", of });
const map = (of: Shape): Shape => ({ kind: "map", of });
const object = (fields: Record<string, Shape> = {}): Shape => ({ kind: "object", fields });
const oneOf = (fields: Record<string, Shape>): Shape => ({ kind: "object", fields, takesOne: true });
const required = (shape: Shape): Shape => ({ ...shape, isRequired: true });
const optional = (shape: Shape): Shape => ({ ...shape, isOptional: true });

const BOOLEAN: Shape = { kind: "boolean" };
const MODES = list(text("text/plain"));
const SCOPES = map(text("What it allows"));
const KEY_PLACE = required({ kind: "text", example: "header", choices: ["header", "query", "cookie"] });
const KEY_NAME = required(text("X-API-Key"));
const HTTP_SCHEME = { scheme: required(text("Bearer")), bearerFormat: text("JWT") };
const EXTENSION = {
  uri: text("https://example.com/extension"),
  description: text(),
  required: BOOLEAN,
  params: object(),
};

const SKILL = {
  id: required(text("search")),
  name: required(text("Search")),
  description: required(text("Finds an order")),
  tags: required(list(text("orders"))),
  examples: list(text("Where is order 1042?")),
  inputModes: MODES,
  outputModes: MODES,
};

const CARD = {
  name: required(text("Desk")),
  description: required(text("What the agent does")),
  version: required(text("1.0.0")),
  provider: object({ organization: required(text("Example")), url: required(url()) }),
  documentationUrl: optional(url()),
  iconUrl: optional(url()),
  defaultInputModes: required(MODES),
  defaultOutputModes: required(MODES),
  signatures: list(object({ protected: required(text()), signature: required(text()), header: object() })),
};

function scheme(fields: Record<string, Shape>): Shape {
  return object({ description: text(), ...fields });
}

/** An OAuth flow that needs these URLs. */
function flow(urls: string[], more: Record<string, Shape> = {}): Shape {
  const needed = Object.fromEntries(urls.map((name) => [name, required(url())]));
  return object({ ...needed, refreshUrl: url(), scopes: required(SCOPES), ...more });
}

const REQUIREMENTS_V1 = list(object({ schemes: map(object({ list: list(text("read")) })) }));

export const CARD_V1: Shape = object({
  ...CARD,
  supportedInterfaces: required(list(object({
    url: required(url("https://example.com/a2a")),
    protocolBinding: required(text("JSONRPC")),
    protocolVersion: required({ kind: "text", example: "1.0", format: "version" }),
    tenant: text(),
  }))),
  capabilities: required(object({
    streaming: optional(BOOLEAN),
    pushNotifications: optional(BOOLEAN),
    extendedAgentCard: optional(BOOLEAN),
    extensions: list(object(EXTENSION)),
  })),
  skills: required(list(object({ ...SKILL, securityRequirements: REQUIREMENTS_V1 }))),
  securityRequirements: REQUIREMENTS_V1,
  securitySchemes: map(oneOf({
    httpAuthSecurityScheme: scheme(HTTP_SCHEME),
    apiKeySecurityScheme: scheme({ location: KEY_PLACE, name: KEY_NAME }),
    oauth2SecurityScheme: scheme({
      oauth2MetadataUrl: url(),
      flows: required(oneOf({
        authorizationCode: flow(["authorizationUrl", "tokenUrl"], { pkceRequired: BOOLEAN }),
        clientCredentials: flow(["tokenUrl"]),
        deviceCode: flow(["deviceAuthorizationUrl", "tokenUrl"]),
        implicit: object({ authorizationUrl: url(), refreshUrl: url(), scopes: SCOPES }),
        password: object({ tokenUrl: url(), refreshUrl: url(), scopes: SCOPES }),
      })),
    }),
    openIdConnectSecurityScheme: scheme({ openIdConnectUrl: required(url()) }),
    mtlsSecurityScheme: scheme({}),
  })),
});

const REQUIREMENTS_V03 = list(map(list(text("read"))));

export const CARD_V03: Shape = object({
  ...CARD,
  protocolVersion: required(text("0.3.0")),
  url: required(url("https://example.com/a2a")),
  // The schema gives it a default, but §5.6.1 requires it.
  preferredTransport: required(text("JSONRPC")),
  additionalInterfaces: list(object({ url: required(url()), transport: required(text("HTTP+JSON")) })),
  capabilities: required(object({
    streaming: BOOLEAN,
    pushNotifications: BOOLEAN,
    stateTransitionHistory: BOOLEAN,
    extensions: list(object({ ...EXTENSION, uri: required(EXTENSION.uri) })),
  })),
  supportsAuthenticatedExtendedCard: BOOLEAN,
  skills: required(list(object({ ...SKILL, security: REQUIREMENTS_V03 }))),
  security: REQUIREMENTS_V03,
  securitySchemes: map({
    kind: "tagged",
    types: {
      http: scheme(HTTP_SCHEME),
      apiKey: scheme({ in: KEY_PLACE, name: KEY_NAME }),
      oauth2: scheme({
        oauth2MetadataUrl: url(),
        flows: required(object({
          authorizationCode: flow(["authorizationUrl", "tokenUrl"]),
          clientCredentials: flow(["tokenUrl"]),
          implicit: flow(["authorizationUrl"]),
          password: flow(["tokenUrl"]),
        })),
      }),
      openIdConnect: scheme({ openIdConnectUrl: required(url()) }),
      mutualTLS: scheme({}),
    },
  }),
});
