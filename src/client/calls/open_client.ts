import type { Agent } from "../../config/agent.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { readCard } from "../../protocol/dialects/calling/read_card.ts";
import { findCard } from "../card/find_card.ts";
import { badResponse, codeOf, overLimit, RemoteError } from "../errors.ts";
import type { RemoteOptions } from "../options.ts";
import { AgentConfig } from "../transport/agent_config.ts";
import { Http } from "../transport/http.ts";
import { AgentClient, BUILT_IN_EXTENSIONS } from "./agent_client.ts";
import { type CallContext, startCall } from "./call_context.ts";

/** Throws unless the card is one that this config may use. */
async function acceptCard(
  config: AgentConfig,
  card: AgentCard,
  verify: RemoteOptions["verifyCard"],
): Promise<void> {
  if (card.skills.length > config.limits.cardSkills) {
    throw overLimit("the card's skill count", config.limits, "cardSkills");
  }
  try {
    await verify?.(card.json);
  } catch (error) {
    const code = error instanceof CallcardError ? error.code : "CARD_REFUSED";
    throw new RemoteError(code, `its card was refused: ${config.inErrors.redact(messageOf(error))}`);
  }
  const listed = config.agent.extensions ?? [];
  const missing = card.capabilities.extensions.filter(({ uri, required }) =>
    required && !listed.includes(uri) && !BUILT_IN_EXTENSIONS.includes(uri)
  );
  if (missing.length) {
    const line = `"extensions": [${[...listed, ...missing.map(({ uri }) => uri)].map(quote).join(", ")}]`;
    const reason = `its card requires an extension; if you can meet its terms, add ${line} to the agent's config`;
    throw new RemoteError("EXTENSION_REQUIRED", reason);
  }
}

/** The milliseconds that loading one card may take. */
export function cardTimeout({ limits, agent }: AgentConfig): number {
  return Math.min(limits.cardMs, agent.timeout || Infinity);
}

export interface OpenOptions extends RemoteOptions {
  /** The config's key for the agent. */
  id?: string;
  /** Asks the agent even if its card is cached and fresh. */
  reload?: boolean;
}

/** Loads and checks an agent's card. Rejects with an error that is fit to show. */
export async function openClient(agent: Agent, options: OpenOptions): Promise<AgentClient> {
  const config = new AgentConfig(agent, options);
  const ms = cardTimeout(config);
  const context = { ...startCall(config, { signal: options.signal }, ms), config };
  try {
    return await context.deadline.run(async () => {
      await config.secrets.load(agent.card, agent.url, agent.allowOrigins);
      const http = new Http(config);
      const found = await findCard(http, context, options.reload);
      config.card = found.card;
      config.name ??= found.card.name;
      await acceptCard(config, found.card, options.verifyCard);
      return new AgentClient(http, found);
    });
  } catch (error) {
    if (codeOf(error) !== "TIMEOUT") throw config.explain(error);
    const option = ms < config.limits.cardMs ? "timeout" : "limits.cardMs";
    const slow = `loading the card at ${quote(agent.card)} timed out after ${ms}ms; raise "${option}"`;
    throw config.explain(new RemoteError("TIMEOUT", slow, { retryable: true }));
  }
}

/** Loads and checks the fuller card that an agent keeps for callers with credentials. */
export async function readExtendedCard(
  client: AgentClient,
  context: CallContext,
  verify: RemoteOptions["verifyCard"],
  retries?: number,
): Promise<AgentCard> {
  const card = readCard(await client.requestResult(context, { op: "extendedCard", params: {} }, retries));
  if (!card) throw badResponse(client.displayUrl, "no card");
  await acceptCard(context.config, card, verify);
  return card;
}
