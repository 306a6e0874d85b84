import { startChat } from "./chat/chat.ts";
import { hasConversations, showAgents } from "./setup/agent_list.ts";
import { startConfigForm } from "./setup/config_form.ts";

startChat();
startConfigForm(showAgents);
// What was said is never stored, so the browser asks before a reload loses it.
addEventListener("beforeunload", (event) => {
  if (hasConversations()) event.preventDefault();
});
