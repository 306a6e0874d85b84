import type { JsonObject } from "../../lib/json.ts";
import { writeCard } from "../../protocol/dialects/serving/card.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { Skill } from "../../toolkit/skill.ts";
import { type Access, preflight } from "../access.ts";
import type { ServerContext } from "../context.ts";
import type { DataType, SkillTypes } from "../skill_types.ts";

const MODES = ["text/plain", "application/json"];
const ANY_ORIGIN = { "access-control-allow-origin": "*", "access-control-expose-headers": "etag" };
/** Callers choose the `Host`, so the number of addresses is theirs to choose too. */
const MAX_ADDRESSES = 16;

/** The agent's cards, for whichever address a request came to. */
export class Cards {
  readonly #server: ServerContext;
  readonly #access: Access;
  readonly #published = new Map<string, { body: string; etag: string }>();
  readonly #since = new Date(Date.now()).toUTCString();

  constructor(server: ServerContext, access: Access) {
    this.#server = server;
    this.#access = access;
  }

  /** Serves the public card, which any origin may read. */
  async respond(request: Request, mountPath = ""): Promise<Response> {
    if (request.method === "OPTIONS") return preflight(request, ANY_ORIGIN, "GET, HEAD");
    const url = this.urlOf(request, mountPath);
    const { body, etag } = this.#published.get(url) ?? await this.#publish(url);
    const headers: Record<string, string> = {
      ...ANY_ORIGIN,
      "content-type": "application/json",
      "cache-control": "public, max-age=300",
      "last-modified": this.#since,
      etag,
    };
    if (this.#server.options.trustProxy) {
      headers.vary = "Forwarded, X-Forwarded-Host, X-Forwarded-Proto, X-Forwarded-Prefix";
    }
    const known = request.headers.get("if-none-match");
    if (known === "*" || known?.includes(etag)) return new Response(null, { status: 304, headers });
    return new Response(request.method === "HEAD" ? null : body, { headers });
  }

  extended(request: Request, mountPath = ""): Promise<JsonObject> {
    const { profile: { extendedCard }, skillCatalog } = this.#server;
    if (!extendedCard) throw new ProtocolError("UNSUPPORTED_OPERATION", "This agent has no extended card");
    return this.#build(this.urlOf(request, mountPath), skillCatalog.all, extendedCard.description);
  }

  /** The agent's public address, as this request shows it. */
  urlOf(request: Request, mountPath = ""): string {
    return this.#server.fixedUrl() ?? this.#access.addressOf(request) + (this.#server.basePath || mountPath);
  }

  async #publish(url: string): Promise<{ body: string; etag: string }> {
    const card = await this.#build(url, this.#server.skillCatalog.published);
    // A signature can differ each time that it is made. A weak tag without it is the same on every instance.
    const stable = JSON.stringify(card, (key, value) => key === "signature" ? undefined : value);
    const digest = new DataView(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(stable)));
    const published = { body: JSON.stringify(card), etag: `W/"${digest.getBigUint64(0).toString(36)}"` };
    if (this.#published.size >= MAX_ADDRESSES) this.#published.clear();
    this.#published.set(url, published);
    return published;
  }

  async #build(url: string, skills: Skill[], description?: string): Promise<JsonObject> {
    const { profile, options, skillCatalog } = this.#server;
    const card = writeCard({
      common: {
        name: profile.name ?? "Agent",
        description: description ?? (profile.description || `Skills: ${skills.map((skill) => skill.name).join(", ")}`),
        version: profile.version ?? "1.0.0",
        ...(profile.provider && { provider: profile.provider }),
        ...(profile.iconUrl && { iconUrl: profile.iconUrl }),
        ...(profile.documentationUrl && { documentationUrl: profile.documentationUrl }),
        defaultInputModes: MODES,
        defaultOutputModes: MODES,
        skills: skills.map((skill) => cardSkill(skill, skillCatalog.typesOf(skill))),
      },
      url,
      push: !!options.push,
      extendedCard: !!profile.extendedCard,
      extensions: skillCatalog.extensionsFor(skills),
      scheme: this.#access.scheme,
    });
    return profile.sign ? { ...card, signatures: [await profile.sign(card)].flat() } : card;
  }
}

/** A skill's modes, which must include the media type of its schema. */
function modesOf(given: string[] | undefined, type: DataType | undefined): string[] | undefined {
  if (!type) return given?.length ? given : undefined;
  return [...new Set([...given?.length ? given : MODES, type.mediaType])];
}

function cardSkill(skill: Skill, { input, output }: SkillTypes): JsonObject {
  const { name, description, tags, examples } = skill;
  const inputModes = modesOf(skill.inputModes, input);
  const outputModes = modesOf(skill.outputModes, output);
  return {
    id: name,
    name,
    description,
    // The spec requires at least one.
    tags: tags?.length ? tags : [name],
    ...(examples?.length && { examples }),
    ...(inputModes && { inputModes }),
    ...(outputModes && { outputModes }),
  };
}
