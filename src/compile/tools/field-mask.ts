import { type Json, objectOf } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import type { FlatSchema } from "../../lib/schema/publish-flatten.ts";
import { textOf } from "../openapi/nodes.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { RequestContext } from "./context.ts";

/** The name of the query parameter or body field by which a PATCH says which fields it sets (Google's AIP-134). */
export function fieldMaskOf(
  { method, parameters }: ApiOperation,
  body: FlatSchema,
  { converter, definitions }: RequestContext,
): string | undefined {
  if (method !== "PATCH") return undefined;
  const inQuery = parameters
    .filter((parameter) => parameter.in === "query")
    .map(({ name, schema }): [string, Json] => [textOf(name), converter.convert(schema)]);
  const isMask = ([name, schema]: [string, Json]): boolean => {
    if (/^(?:update|field)mask(?:$|\.)/.test(foldName(name))) return true;
    const { format } = definitions.flatten(objectOf(schema)).keywords;
    // The same format marks a mask that only chooses the fields of the reply.
    return foldName(textOf(format)).endsWith("fieldmask") && !/^(?:read|response|return|\$?fields$)/i.test(name);
  };
  return [...inQuery, ...body.properties].find(isMask)?.[0];
}
