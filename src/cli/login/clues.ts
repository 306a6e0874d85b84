// What a card and a 401 say about signing in. All of it is other people's text.
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { fieldsOf } from "../../protocol/dialects/calling/read_card.ts";

/** One of a card's schemes with which a person can sign in. */
export interface SignInScheme {
  /** Where the provider describes itself. */
  metadataUrl?: string;
  authorizationUrl?: string;
  deviceUrl?: string;
  tokenUrl?: string;
  /** The scopes that the card requires with this scheme. */
  scopes: string[];
}

/** One parameter of a `WWW-Authenticate` header. */
export function challengeParameter(challenge: string | undefined, name: string): string | undefined {
  const pattern = new RegExp(`[\\s,]${name}\\s*=\\s*(?:"([^"]*)"|([^\\s,]+))`, "i");
  const [, quoted, bare] = pattern.exec(challenge ?? "") ?? [];
  return quoted ?? bare;
}

function requiredScopes(card: JsonObject, name: string): string[] {
  const lists = listOf(card.securityRequirements ?? card.security).filter(isObject)
    .map((way) => Object(way.schemes ?? way)[name]);
  return lists.map((scopes) => textsOf(isObject(scopes) ? scopes.list : scopes)).find((list) => list.length) ?? [];
}

/** A scheme is flat (0.3), under a key that names its kind (1.0), or under `scheme.value` (the JS SDK's own form). */
export function signInSchemes(card: AgentCard | undefined): SignInScheme[] {
  const json = fieldsOf(card?.json);
  return Object.entries(isObject(json.securitySchemes) ? json.securitySchemes : {}).flatMap(([name, value]) => {
    const outer = fieldsOf(value);
    const scheme = fieldsOf(
      outer.oauth2SecurityScheme ?? outer.openIdConnectSecurityScheme ?? fieldsOf(outer.scheme).value ?? outer,
    );
    const flows = fieldsOf(scheme.flows);
    const code = fieldsOf(flows.authorizationCode);
    const device = fieldsOf(flows.deviceCode);
    const found = {
      metadataUrl: textOf(scheme.openIdConnectUrl) ?? textOf(scheme.oauth2MetadataUrl),
      authorizationUrl: textOf(code.authorizationUrl),
      deviceUrl: textOf(device.deviceAuthorizationUrl),
      tokenUrl: textOf(code.tokenUrl) ?? textOf(device.tokenUrl),
      scopes: requiredScopes(json, name),
    };
    return found.metadataUrl || found.tokenUrl ? [found] : [];
  });
}
