import {
  ProtocolError,
  ProtocolErrorCode,
  type RequestMethod,
  type Result,
  type Server,
  type ServerContext,
  type StandardSchemaV1Sync,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { clip } from "../lib/text.ts";

const UNCHECKED = { params: z.unknown() };

/**
 * Sets a handler whose bad params are answered with Invalid params and the first problem. When the SDK checks params
 * itself, for any method but `tools/call`, it answers with an internal error and a dump of every issue that zod found.
 */
export function onRequest<Params>(
  server: Server,
  method: RequestMethod,
  schema: StandardSchemaV1Sync<unknown, Params>,
  handler: (params: Params, context: ServerContext) => Result | Promise<Result>,
): void {
  server.setRequestHandler(method, UNCHECKED, (params, context) => {
    const checked = schema["~standard"].validate(params);
    if (!checked.issues) return handler(checked.value, context);
    const [first] = checked.issues;
    const problem = clip(`${["params", ...(first?.path ?? [])].join(".")}: ${first?.message}`, 300);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Invalid ${method} request. ${problem}`);
  });
}
