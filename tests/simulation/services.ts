// The hosts that are not agents. Each is a function from a request to its response.
import { fakeModel } from "../model/fake_model.ts";

/** Every token starts like this, so that one can be searched for. */
export const TOKEN = "token-for-";

export const tokenOf = (user, agent) => `${TOKEN}${agent}.${user}`;

/** The user that a token is of, if it is good for this agent. */
export const userOf = (token, agent) => token?.startsWith(tokenOf("", agent)) ? token.split(".")[1] : undefined;

/** Exchanges a token for the shop for one for the bank. */
export async function identityProvider(request) {
  const form = new URLSearchParams(await request.text());
  const user = userOf(form.get("subject_token"), "shop");
  if (!user) return Response.json({ error: "invalid_grant" }, { status: 400 });
  return Response.json({ access_token: tokenOf(user, form.get("audience")), token_type: "Bearer" });
}

/** A model that asks the bank, and then repeats what it was told. */
export function model() {
  return fakeModel(({ body: { messages } }) => {
    const { role, content } = messages.at(-1);
    if (role === "tool") return { text: ["The bank says: ", content] };
    return { text: "I will ask.", calls: [{ name: "bank_approve", args: { task: "One book" } }] };
  }).handler;
}
