import { isLoopback } from "../../http/host.ts";
import { digestOf } from "../../lib/digest.ts";
import type { JsonObject } from "../../lib/json.ts";
import { LruMap } from "../../lib/lru_map.ts";
import { writeCard } from "../../protocol/dialects/serving/card.ts";
import type { CallResult } from "../../protocol/dialects/serving/exchange.ts";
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
interface Cards {
  /** Serves the public card, which any origin may read. */
  respond(request: Request, url: string): Promise<Response>;
  extended(url: string): Promise<CallResult>;
}

export function cardsOf({ profile, options, skillCatalog }: ServerContext, access: Access): Cards {
  const published = new LruMap<{ body: string; etag: string }>(MAX_ADDRESSES);
  const fixedHeaders = {
    ...ANY_ORIGIN,
    "content-type": "application/json",
    "last-modified": new Date(Date.now()).toUTCString(),
    ...(options.trustProxy && { vary: "Forwarded, X-Forwarded-Host, X-Forwarded-Proto, X-Forwarded-Prefix" }),
  };

  async function build(url: string, skills: Skill[], description?: string): Promise<JsonObject> {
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
      scheme: access.scheme,
    });
    return profile.sign ? { ...card, signatures: [await profile.sign(card)].flat() } : card;
  }

  async function publish(url: string): Promise<{ body: string; etag: string }> {
    const card = await build(url, skillCatalog.published);
    // A signature can differ each time that it is made. A weak tag without it is the same on every instance.
    const stable = JSON.stringify(card, (key, value) => key === "signature" ? undefined : value);
    const made = { body: JSON.stringify(card), etag: `W/"${(await digestOf(stable)).slice(0, 16)}"` };
    published.set(url, made);
    return made;
  }

  return {
    async respond(request, url) {
      if (request.method === "OPTIONS") return preflight(request, ANY_ORIGIN, "GET, HEAD");
      const { body, etag } = published.get(url) ?? await publish(url);
      // At a developer's own address, the next minute may bring an edited agent or another one.
      const maxAge = isLoopback(new URL(url).hostname) ? 0 : 300;
      const headers = { ...fixedHeaders, etag, "cache-control": `public, max-age=${maxAge}` };
      const known = request.headers.get("if-none-match");
      if (known === "*" || known?.includes(etag)) return new Response(null, { status: 304, headers });
      return new Response(request.method === "HEAD" ? null : body, { headers });
    },
    async extended(url) {
      if (!profile.extendedCard) throw new ProtocolError("UNSUPPORTED_OPERATION", "This agent has no extended card");
      return { type: "card", card: await build(url, skillCatalog.all, profile.extendedCard.description) };
    },
  };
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
