// Every command, with its options and its help.

export interface OptionSpec {
  name: string;
  short?: string;
  /** What the help calls its value. An option without one is a switch. */
  value?: string;
  repeats?: boolean;
  /** The option without which it means nothing, and those that it cannot be given with. */
  needs?: string;
  conflicts?: string[];
  help: string;
}

export interface CommandSpec {
  name: string;
  summary: string;
  usage: string[];
  about: string;
  options: OptionSpec[];
  examples: string[];
}

export const ABOUT =
  "Callcard turns the A2A agents and MCP servers in mcp.json into tools, and serves an agent of your own.";
export const EXIT_CODES = "Exit codes: 0 for success, 1 for a failure, 2 for a mistake in the command line.";

const COMMON: OptionSpec[] = [
  { name: "config", short: "c", value: "FILE|URL", help: "The config (./mcp.json), or the URL of one agent" },
  { name: "env-file", value: "FILE", repeats: true, help: "Load variables that are not set yet; may repeat" },
  { name: "verbose", short: "v", help: "Show each request and event, without credentials" },
];

const HEADER: OptionSpec = {
  name: "header",
  short: "H",
  value: "HEADER",
  repeats: true,
  help: "Send 'Name: value'; may repeat",
};
const FOR_AGENTS = [HEADER, ...COMMON];
const FOR_EDITING = [{ ...COMMON[0], value: "FILE", help: "The config (./mcp.json)" }, ...COMMON.slice(1)];
const CONTEXT: OptionSpec = { name: "context", value: "ID", help: "Continue this conversation" };
const OUT: OptionSpec = { name: "out", short: "o", value: "DIR", help: "Save returned files in this folder" };
const TIMEOUT: OptionSpec = { name: "timeout", value: "TIME", help: "Stop waiting after, say, 500ms, 30s or 10m" };

const SEARCH: OptionSpec = { name: "search", help: "Offer two tools that find and call all the others" };

const ACCESS: OptionSpec[] = [
  { name: "token-env", value: "NAME", help: "Require the bearer token in this variable" },
  { name: "public", conflicts: ["token-env"], help: "Allow an address beyond loopback with no token" },
];

export const COMMANDS: CommandSpec[] = [
  {
    name: "add",
    summary: "Check an agent and add it to the config",
    usage: ["URL [options]"],
    about: "Keeps the file's comments and layout, and creates it if it is missing.\n" +
      "Adds nothing, and exits with 1, if the agent cannot work. Updates a lock.",
    options: [
      { name: "name", value: "KEY", help: "Its key in the config (from its card's name)" },
      HEADER,
      ...FOR_EDITING,
    ],
    examples: ["add https://desk.example.com", "add https://desk.example.com -H 'Authorization: Bearer ${TOKEN}'"],
  },
  {
    name: "check",
    summary: "Show whether each entry of the config works, and why not",
    usage: ["[FILE|URL|KEY] [options]"],
    about: "Loads each agent's card and proves its endpoint with a read that starts no task.\n" +
      "Connects each MCP server. Exits with 1 if an enabled entry cannot work, or no\n" +
      "longer fits the lock. With a KEY, checks only that entry.",
    options: [{ name: "json", help: "Print the report as JSON" }, ...FOR_AGENTS],
    examples: ["check", "check desk", "check .vscode/mcp.json --env-file .env", "check https://desk.example.com"],
  },
  {
    name: "lock",
    summary: "Record the tools in mcp.lock.json, and write their types",
    usage: ["[KEY…] [options]"],
    about: "With a lock, nothing is loaded until it is called, and no card can change what\n" +
      "your model reads. With a KEY, renews only that entry. One that is down keeps\n" +
      "what it had. Exits with 1 if that was nothing, or if you named it.",
    options: [
      { name: "types", value: "FILE", help: "Write the type Tools, for createToolkit<Tools>" },
      ...FOR_EDITING,
    ],
    examples: ["lock", "lock desk", "lock --types tools.ts"],
  },
  {
    name: "card",
    summary: "Print an agent's card, or check it against the specification",
    usage: ["[URL|FILE|KEY] [options]"],
    about: "Reads only the card, and calls nothing that it names.",
    options: [
      { name: "strict", help: "List each fault with its fix, and exit with 1 if any" },
      { name: "json", help: "Print the card, or with --strict the faults, as JSON" },
      ...FOR_AGENTS,
    ],
    examples: ["card https://desk.example.com", "card agent-card.json --strict", "card desk --json"],
  },
  {
    name: "tools",
    summary: "List the tools, for you or for a model",
    usage: ["[FILE|URL|KEY] [options]"],
    about: "Lists the tools of every agent and MCP server that works.",
    options: [
      { name: "format", value: "NAME", help: "JSON for openai, responses, anthropic or gemini" },
      { name: "json", help: "Print names, descriptions and schemas as JSON" },
      ...FOR_AGENTS,
    ],
    examples: ["tools", "tools https://desk.example.com", "tools --format openai > tools.json"],
  },
  {
    name: "call",
    summary: "Call a tool and stream its answer",
    usage: ["TOOL [TEXT|-] [options]", "URL|KEY [TOOL] [TEXT|-] [options]"],
    about: "The answer goes to standard output and progress to standard error. A TEXT of -\n" +
      "reads standard input. At a terminal you are asked the agent's questions, and\n" +
      "Ctrl-C cancels the task. Exits with 0 only if the task was completed.",
    options: [
      { name: "data", value: "JSON|FILE|-", help: "Data for an agent, or an MCP tool's arguments" },
      { name: "file", value: "PATH|URL", repeats: true, help: "Attach a file; may repeat" },
      { name: "reply-to", value: "TASK", help: "Answer this task's question" },
      { name: "question", value: "ID", needs: "reply-to", help: "Send the answer only if this question is still open" },
      { name: "as-person", needs: "reply-to", help: "Say that a person gave this answer" },
      { name: "wait-for", value: "TASK", conflicts: ["reply-to", "data", "file"], help: "Send nothing, and wait" },
      { ...CONTEXT, conflicts: ["reply-to", "wait-for"] },
      OUT,
      TIMEOUT,
      { name: "quiet", short: "q", help: "Show no progress" },
      { name: "json", help: "Print the whole result as JSON, and ask nothing" },
      ...FOR_AGENTS,
    ],
    examples: [
      'call Desk_search "Where is order 1042?"',
      'call https://desk.example.com "Where is order 1042?"',
      "call Desk_summarize - < notes.txt",
      'call Desk_chart "Plot this" --file sales.csv --out charts',
      `call files_read_file --data '{"path": "notes.txt"}'`,
    ],
  },
  {
    name: "chat",
    summary: "Hold a conversation with an agent",
    usage: ["[URL|KEY] [options]"],
    about: "In the chat, /file attaches a file, /skill chooses a skill, and /new starts\n" +
      "again. Ctrl-C cancels the task, and Ctrl-D leaves.",
    options: [
      { name: "skill", value: "NAME", help: "Start with this skill" },
      CONTEXT,
      OUT,
      TIMEOUT,
      ...FOR_AGENTS,
    ],
    examples: ["chat desk", "chat https://desk.example.com --skill search"],
  },
  {
    name: "tasks",
    summary: "List, read, cancel or watch an agent's tasks",
    usage: ["list [URL|KEY] [options]", "get|cancel|watch [URL|KEY] TASK [options]"],
    about: "An admin of a Callcard agent sees everyone's tasks, with their owners, skills,\n" +
      "traces and remote tasks. Ctrl-C ends a watch, and leaves the task running.",
    options: [
      { name: "state", value: "STATE", help: "List only those in this state, such as working" },
      { name: "context", value: "ID", help: "List only those of this conversation" },
      { name: "limit", value: "COUNT", help: "List this many (20)" },
      { name: "json", help: "Print JSON; for watch, one event to a line" },
      ...FOR_AGENTS,
    ],
    examples: ["tasks list desk --state failed", "tasks get desk 0198c1f2", "tasks watch desk 0198c1f2"],
  },
  {
    name: "login",
    summary: "Sign in to an agent",
    usage: ["[KEY|URL] [options]"],
    about: "Finds the agent's provider, shows it, and has you sign in there in a browser.\n" +
      "The other commands then use the login, and renew it.",
    options: [
      { name: "device", conflicts: ["port"], help: "Sign in with a code, in a browser on any machine" },
      { name: "port", short: "p", value: "PORT", help: "The port that the browser comes back to (any)" },
      ...COMMON,
    ],
    examples: ["login desk", "login https://desk.example.com --device"],
  },
  {
    name: "logout",
    summary: "Forget an agent's login",
    usage: ["[KEY|URL] [options]"],
    about: "Removes the tokens from this machine, and asks the provider to revoke them.",
    options: COMMON,
    examples: ["logout desk"],
  },
  {
    name: "serve",
    summary: "Serve your skills as an A2A agent",
    usage: ["[MODULE] [--skills DIR] [options]"],
    about: "MODULE exports skills: export default [{ name, description, run(task) {…} }].\n" +
      "SKILL.md skills need a model, which may use the config's tools. The config's\n" +
      '"a2a" block describes the card.',
    options: [
      { name: "skills", value: "DIR", repeats: true, help: "Serve each SKILL.md in this folder; may repeat" },
      { name: "name", value: "NAME", help: "The name on the card" },
      { name: "host", value: "HOST", help: "The address to bind (127.0.0.1)" },
      { name: "port", short: "p", value: "PORT", help: "The port (8080); 0 takes a free one" },
      { name: "store", value: "WHERE", help: "memory, postgres://…, a file (callcard-MODULE.sqlite)" },
      { name: "namespace", value: "NAME", help: "Keeps it apart from other agents in the store" },
      { name: "renamed-from", value: "NAME", help: "Its former name, which the store still bears" },
      ...ACCESS,
      { name: "model", value: "NAME", help: "The model (OPENAI_MODEL or ANTHROPIC_MODEL)" },
      { name: "style", value: "NAME", help: "Its API: openai, responses or anthropic" },
      { name: "base-url", value: "URL", help: "Its URL (OPENAI_BASE_URL or ANTHROPIC_BASE_URL)" },
      { name: "api-key-env", value: "NAME", help: "Its key (OPENAI_API_KEY or ANTHROPIC_API_KEY)" },
      { name: "max-tokens", value: "COUNT", help: "The most tokens in one of its replies" },
      { name: "param", value: "NAME=JSON", repeats: true, help: "Add a field to its requests; may repeat" },
      SEARCH,
      { name: "mcp", help: "Start the config's MCP servers even with no model" },
      { name: "watch", help: "Start again when the code or the config changes" },
      { name: "json", help: "Print what is served, and where, as JSON" },
      ...COMMON,
    ],
    examples: [
      "serve skills.ts",
      "serve skills.ts --watch",
      "serve --skills skills --model phi4 --base-url http://localhost:11434",
      "serve skills.ts --host 0.0.0.0 --token-env AGENT_TOKEN",
    ],
  },
  {
    name: "mcp",
    summary: "Offer every tool as one MCP server",
    usage: ["[FILE|URL] [--http ADDRESS] [options]"],
    about: "Speaks MCP on standard input and output, unless you give --http. Add it to\n" +
      "Claude Desktop, VS Code or Cursor with:\n\n" +
      '  "callcard": { "command": "callcard", "args": ["mcp", "/path/to/mcp.json"] }',
    options: [
      { name: "http", value: "ADDRESS", help: "Listen on PORT or HOST:PORT" },
      { name: "wait", value: "TIME", help: "Answer a long task after this long (50s)" },
      SEARCH,
      ...ACCESS.map((option) => ({ ...option, needs: "http" })),
      ...FOR_AGENTS,
    ],
    examples: ["mcp", "mcp https://desk.example.com", "mcp --http 8080 --token-env MCP_TOKEN"],
  },
];
