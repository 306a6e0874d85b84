import { withSuffix } from "../../../../src/tool/names.ts";
import { showChat } from "../chat/chat.ts";
import { byId } from "../dom.ts";
import { AgentRow, type RowListener } from "./agent_row.ts";
import { filledIn, type PastedEntry, type Values } from "./paste.ts";

/** Where the chosen entry's id is stored. It stays chosen through changes to the entry, and through a reload. */
const CHOSEN_KEY = "chosen";

let rows = new Map<string, AgentRow>();

const idOf = ({ entry }: AgentRow): string => entry.id ?? "";
const chosenRow = (): AgentRow | undefined =>
  [...rows.values()].find((row) => row.entry.agent && idOf(row) === sessionStorage.getItem(CHOSEN_KEY));

/** A row lasts for as long as its entry names the same agent. It is a hash, since an address may hold a secret. */
function keyOf({ id, agent }: PastedEntry, values: Values): string {
  const addresses = [agent?.card, agent?.url];
  return withSuffix("agent", JSON.stringify([id, agent?.prefix, addresses, filledIn(addresses, values)]));
}

function showCount(): void {
  const enabled = [...rows.values()].filter(({ entry }) => entry.agent);
  const ready = enabled.filter(({ isReady }) => isReady).length;
  const none = "None yet. Paste a config or a card URL, and load it.";
  byId("agents-status").textContent = rows.size > 0 ? `${ready} of ${enabled.length} ready` : none;
}

const listener: RowListener = {
  onChoose(row, offer, pointed): void {
    sessionStorage.setItem(CHOSEN_KEY, idOf(row));
    showChat(row.thread, offer, pointed);
  },
  onSettled(row): void {
    showCount();
    if (chosenRow() ? chosenRow() === row : row.hasSkills) row.choose();
  },
};

export const hasConversations = (): boolean => [...rows.values()].some(({ thread }) => thread.agent && thread.hasBegun);

/**
 * Loads the entries side by side, and shows each as it arrives. If that would end a conversation it asks first, and
 * gives false if the user says no.
 */
export function showAgents(entries: PastedEntry[], values: Values): boolean {
  const keys = entries.map((entry) => keyOf(entry, values));
  const dropped = [...rows].filter(([key]) => !keys.includes(key)).map(([, row]) => row);
  const names = new Set(dropped.flatMap(({ thread }) => thread.hasBegun && thread.agent?.name || []));
  if (names.size > 0 && !confirm(`This ends your conversation with ${[...names].join(" and ")}. Go on?`)) return false;

  if (dropped.includes(chosenRow()!)) showChat();
  for (const row of dropped) row.close();
  rows = new Map(keys.map((key) => [key, rows.get(key) ?? new AgentRow(key, listener)]));
  byId("agents").replaceChildren(...[...rows.values()].map(({ element }) => element));
  for (const [index, key] of keys.entries()) rows.get(key)!.load(entries[index], values);
  showCount();
  return true;
}
