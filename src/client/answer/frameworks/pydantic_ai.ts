// Pydantic AI, served by FastA2A, sends the model's thinking as marked text parts.
import type { Convention } from "../convention.ts";

export const pydanticAi: Convention = {
  isInnerPart: ({ text, metadata }) => text !== undefined && metadata?.type === "thinking",
};
