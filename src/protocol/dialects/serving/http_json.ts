import type { CallcardError } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";
import type { TaskEvent } from "../../event.ts";
import type { Call, Operation } from "../../operations.ts";
import { V1_ROUTES } from "../v1.ts";
import { dialectOf, needsVersionHeader, V1, writeResult } from "./dialect.ts";
import type { CallResult, Exchange, ServedDialect } from "./exchange.ts";
import { failureOf } from "./failure.ts";
import { invalid, optionalStruct, struct } from "./fields.ts";
import { v1Call } from "./params.ts";

interface RoutePattern {
  op: Operation;
  verbs: string[];
  pattern: RegExp;
}

let routes: RoutePattern[] | undefined;

function routesFor(path: string): RoutePattern[] {
  routes ??= Object.entries(V1_ROUTES).map(([op, [verb, template]]) => ({
    op: op as Operation,
    // The spec's text subscribes with POST and its proto file with GET.
    verbs: op === "subscribe" ? [verb, "GET"] : [verb],
    // A colon in the first segment's id would be the start of a verb such as `:cancel`.
    pattern: new RegExp(`^${template.replace(/\{(\w+)\}/, "(?<$1>[^/:]+)").replace(/\{(\w+)\}/, "(?<$1>[^/]+)")}/?$`),
  }));
  return routes.filter((route) => route.pattern.test(path));
}

/** The verbs that a path takes. */
export function verbsFor(path: string): string[] {
  return routesFor(path).flatMap((route) => route.verbs);
}

/** A 1.0 HTTP+JSON request. */
export class HttpJsonExchange implements Exchange {
  readonly dialect: ServedDialect = V1;
  readonly read: (body: unknown) => Call;

  constructor(verb: string, path: string, query: string, version: string | null) {
    this.read = (body) => {
      const route = routesFor(path).find(({ verbs }) => verbs.includes(verb));
      if (!route) throw new ProtocolError("METHOD_NOT_FOUND", "No such route");
      if (dialectOf(version) !== V1) throw needsVersionHeader();
      const params: JsonObject = {
        ...struct(Object.fromEntries(new URLSearchParams(query)), "query"),
        ...optionalStruct(body, "body"),
      };
      for (const [name, segment] of Object.entries(route.pattern.exec(path)?.groups ?? {})) {
        try {
          params[name] = decodeURIComponent(segment);
        } catch {
          throw invalid(name, "percent-encoded UTF-8");
        }
      }
      return v1Call(route.op, params);
    };
  }

  write(result: CallResult | TaskEvent): string {
    return JSON.stringify(writeResult(V1, result));
  }

  error(error: CallcardError): { status: number; body: string } {
    const { httpStatus: code, statusName: status, details } = failureOf(error);
    return { status: code, body: JSON.stringify({ error: { code, status, message: error.message, details } }) };
  }
}
