// A real llama-server with a model that follows a script, so that nothing is downloaded.
//
// The model's one layer has only zeros, so each token follows from the one before it alone. A cue, with the text that
// opens the assistant's turn, is a single token; it leads to the first piece of its reply, and each piece to the next.
import { freePort } from "../package/manual.ts";
import { scratch } from "../package/project.ts";
import { ggufFile } from "./gguf.ts";

const [START, END] = ["<|im_start|>", "<|im_end|>"];
/** ChatML with tool calls as Hermes writes them. The server builds its parser and its grammar from this. */
const TEMPLATE = [
  `{% if tools %}${START}system\nTools: {{ tools | tojson }}${END}\n{% endif %}`,
  `{% for message in messages %}${START}{{ message.role }}\n{{ message.content or "" }}`,
  "{% for call in message.tool_calls or [] %}",
  '<tool_call>\n{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\n</tool_call>',
  `{% endfor %}${END}\n{% endfor %}`,
  `{% if add_generation_prompt %}${START}assistant\n{% endif %}`,
].join("");
const KINDS = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };
/** The length of a token's vector, of which each token that has a successor takes one place. */
const WIDTH = 64;

/** The pieces of a reply that calls a tool. */
export function callOf(name, args) {
  return [`<tool_call>\n{"name": "${name}", `, `"arguments": ${JSON.stringify(args)}}\n</tool_call>`];
}

function scriptedModel(script) {
  const vocabulary = new Map([["<unk>", KINDS.unknown], [START, KINDS.control], [END, KINDS.control]]);
  for (let byte = 0; byte < 256; byte++) {
    vocabulary.set(`<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`, KINDS.byte);
  }
  const successors = new Map();
  for (const [cue, pieces] of Object.entries(script)) {
    const chain = [`${cue}${END}\n${START}assistant\n`, ...pieces];
    for (const [index, token] of chain.entries()) {
      if (vocabulary.has(token)) throw new Error(`The script has ${JSON.stringify(token)} twice`);
      vocabulary.set(token, index === 0 ? KINDS.userDefined : KINDS.normal);
      successors.set(token, chain[index + 1] ?? END);
    }
  }

  const tokens = [...vocabulary.keys()];
  const matrix = (columns, rows) => ({ shape: [columns, rows], values: new Float32Array(columns * rows) });
  const [embedding, output] = [matrix(WIDTH, tokens.length), matrix(WIDTH, tokens.length)];
  const places = [...successors.keys()];
  for (const [id, token] of tokens.entries()) {
    // Place 0 is for every token that is off the script, and ends the reply.
    const place = places.indexOf(token) + 1;
    embedding.values[id * WIDTH + place] = 1;
    output.values[tokens.indexOf(successors.get(token) ?? END) * WIDTH + place] = 4;
  }

  const norm = { shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) };
  const layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
  return ggufFile({
    "general.architecture": "llama",
    "llama.context_length": 16384,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": WIDTH,
    "llama.block_count": 1,
    "llama.attention.head_count": 1,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": [...vocabulary.values()],
    "tokenizer.ggml.eos_token_id": tokens.indexOf(END),
    "tokenizer.ggml.add_bos_token": false,
    "tokenizer.ggml.add_space_prefix": false,
    "tokenizer.chat_template": TEMPLATE,
  }, {
    "token_embd.weight": embedding,
    "output.weight": output,
    "output_norm.weight": norm,
    "blk.0.attn_norm.weight": norm,
    "blk.0.ffn_norm.weight": norm,
    ...Object.fromEntries(layer.map((name) => [`blk.0.${name}.weight`, matrix(WIDTH, WIDTH)])),
  });
}

/** Starts the server. When the last message ends with a key of `script`, the model replies with that key's pieces. */
export async function startLlama(program, script) {
  const folder = await scratch();
  const path = `${folder.path}/scripted.gguf`;
  await Deno.writeFile(path, scriptedModel(script).stream());
  const port = freePort();
  const flags = "--host 127.0.0.1 --threads 1 --parallel 1 --temp 0 --predict 200 --offline --no-webui --cache-ram 0";
  const args = ["--model", path, "--port", String(port), ...flags.split(" ")];
  const server = new Deno.Command(program, { args, stdout: "null", stderr: "null" }).spawn();
  const url = `http://127.0.0.1:${port}`;
  let hasEnded = false;
  const ended = server.status.then(() => hasEnded = true);
  const isUp = () => fetch(`${url}/health`).then(async (response) => (await response.text(), response.ok), () => false);
  while (!await isUp()) {
    if (hasEnded) throw new Error("llama-server ended before it listened");
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  async function stop() {
    if (!hasEnded) server.kill();
    await ended;
    await folder[Symbol.asyncDispose]();
  }
  return { url, [Symbol.asyncDispose]: stop };
}
