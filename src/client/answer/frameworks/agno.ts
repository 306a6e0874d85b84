// Agno sends each token as a message, and says in the message's metadata whether it is content or reasoning.
import type { Convention } from "../convention.ts";

export const agno: Convention = {
  isInnerMessage: ({ metadata }) => metadata?.agno_content_category === "reasoning",
};
