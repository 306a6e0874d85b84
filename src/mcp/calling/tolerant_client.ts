// The official client refuses a server's whole list of tools if one of them is not as the spec has it.
import {
  Client,
  isSpecType,
  type Request,
  type RequestOptions,
  type StandardSchemaV1,
} from "@modelcontextprotocol/client";
import { isObject, type JsonObject, textOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { allowsObject } from "../../tool/schema/fold_root.ts";
import { isDeeperThan } from "../../tool/schema/parts.ts";

/** Well past what any pass reads of a schema, and well within the stack. */
const MAX_DEPTH = 256;
const ANY_OBJECT = { type: "object" };

/** The tool as far as it can be used, if at all. What is mended or lost is added to `problems`. */
function mendTool(given: unknown, problems: Set<string>): JsonObject | [] {
  const { name, inputSchema, ...rest }: JsonObject = Object(given);
  const report = (what: string): [] => (problems.add(`its tool ${quote(textOf(name) ?? "")} ${what}`), []);
  if (!textOf(name)) return report("has no name, and is left out");
  if (isDeeperThan(given, MAX_DEPTH)) return report(`is nested more than ${MAX_DEPTH} deep, and is left out`);
  const schema = isObject(inputSchema) ? inputSchema : {};
  if (!allowsObject(schema)) return report("does not take an object, as every call is, and is left out");
  if (schema.type !== "object") report('has no "inputSchema" of the type "object", and is taken to have one');
  // The toolkit mends and reports what is wrong further inside a schema.
  const members = Object.entries(rest).filter(([key, value]) => {
    const isValid = isSpecType.Tool({ name, inputSchema: ANY_OBJECT, [key]: value });
    if (!isValid && value !== null) report(`has an invalid ${quote(key)}, which is ignored`);
    return isValid;
  });
  return { ...Object.fromEntries(members), name, inputSchema: { ...schema, ...ANY_OBJECT } };
}

/** A client that reads each tool of a list by itself. */
export class TolerantClient extends Client {
  /** What was wrong with the tools of the latest list. */
  toolProblems: Set<string> = new Set();

  /** `listTools` gets each page through this. */
  override request<Result>(request: Request, ...rest: unknown[]): Promise<Result> {
    if (request.method !== "tools/list") return Reflect.apply(super.request, this, [request, ...rest]);
    if (request.params?.cursor === undefined) this.toolProblems = new Set();
    const validate = (page: unknown): StandardSchemaV1.Result<Result> => {
      const { tools, nextCursor, ...others } = Object(page);
      if (!Array.isArray(tools)) return { issues: [{ message: 'it has no list of "tools"' }] };
      const mended = tools.flatMap((tool) => mendTool(tool, this.toolProblems));
      return { value: { ...others, tools: mended, ...typeof nextCursor === "string" && { nextCursor } } };
    };
    const schema = { "~standard": { version: 1 as const, vendor: "callcard", validate } };
    return super.request(request, schema as StandardSchemaV1<unknown, Result>, rest[0] as RequestOptions);
  }
}
