import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import { UserError } from "../user-error.ts";
import type { Description } from "./load.ts";
import { textOf } from "./nodes.ts";
import { contentOf, upgradeRequest } from "./swagger.ts";

const METHODS = ["get", "put", "post", "delete", "patch", "head", "options", "query", "trace"];
/** The Workers runtime knows a fixed list of methods. TRACE and CONNECT are on it, and the Fetch standard forbids them. */
const SENDABLE =
  `GET HEAD POST PUT DELETE PATCH PURGE OPTIONS QUERY COPY LOCK MKCOL MOVE PROPFIND PROPPATCH SEARCH UNLOCK
  ACL REPORT MKACTIVITY CHECKOUT MERGE MSEARCH NOTIFY SUBSCRIBE UNSUBSCRIBE BAN`.split(/\s+/);

/** One operation, in the terms of OpenAPI 3 whatever the description's version. */
export interface ApiOperation {
  route: string;
  method: string;
  /** The path's key, with any fragment or query that it has. */
  key: string;
  id: string;
  summary: string;
  description: string;
  tags: string[];
  deprecated: boolean;
  parameters: JsonObject[];
  requestBody?: JsonObject;
  /** The responses by status. One whose reference is broken is left out, since a tool works without it. */
  responses: Map<string, JsonObject>;
  servers: Json[];
  security: Json[];
}

export interface Failure {
  route: string;
  error: unknown;
}

/** The operations that a description declares, and those of them that could not be read. */
export interface DescribedOperations {
  operations: ApiOperation[];
  failures: Failure[];
  /** Broken references in responses. */
  faults: unknown[];
}

export function listOperations(description: Description): DescribedOperations {
  const { root, references } = description;
  const found: DescribedOperations = { operations: [], failures: [], faults: [] };
  const attempt = (route: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      found.failures.push({ route, error });
    }
  };
  // Azure keeps the keys that Swagger forbids, such as those with a query, under a key of its own.
  const paths = [root.paths, root["x-ms-paths"]].flatMap((each) => Object.entries(references.resolve(each)));
  const seen = new Set<string>();
  for (const [key, node] of paths) {
    if (key.startsWith("x-")) continue;
    attempt(`* ${key}`, () => {
      const item = references.resolve(node);
      const standard = Object.entries(item).filter(([name]) => METHODS.includes(name.toLowerCase()));
      for (const [name, operation] of [...standard, ...Object.entries(objectOf(item.additionalOperations))]) {
        const method = name.toUpperCase();
        if (seen.has(`${method} ${key}`)) continue;
        seen.add(`${method} ${key}`);
        attempt(`${method} ${key}`, () => {
          if (!SENDABLE.includes(method)) throw new UserError(`A Worker cannot send ${method}.`);
          if (!isObject(operation)) throw new UserError("The operation is not an object.");
          found.operations.push(readOperation(description, { method, key, item, operation }, found.faults));
        });
      }
    });
  }
  return found;
}

export function canHaveBody(method: string): boolean {
  return method !== "GET" && method !== "HEAD";
}

function readOperation(
  { root, references }: Description,
  { method, key, item, operation: node }: { method: string; key: string; item: JsonObject; operation: JsonObject },
  faults: unknown[],
): ApiOperation {
  const operation = references.resolve(node);
  const parameters = new Map<string, JsonObject>();
  for (const entry of [item.parameters, operation.parameters].flatMap(parameterList)) {
    const parameter = references.resolve(entry);
    const name = textOf(parameter.name);
    const place = textOf(parameter.in);
    if (!place || (!name && place !== "body")) throw new UserError('A parameter lacks its "name" or its "in".');
    parameters.set(`${place} ${place === "body" ? "" : place === "header" ? name.toLowerCase() : name}`, parameter);
  }
  const declared = [...parameters.values()];
  const isSwagger = root.swagger !== undefined;
  const upgraded =
    isSwagger || declared.some((parameter) => parameter.in === "body" || parameter.in === "formData")
      ? upgradeRequest(declared, stringsOf(operation.consumes ?? root.consumes), canHaveBody(method))
      : undefined;
  const responses = new Map<string, JsonObject>();
  for (const [status, entry] of Object.entries(objectOf(operation.responses))) {
    try {
      const response = references.resolve(entry);
      const produces = stringsOf(operation.produces ?? root.produces);
      const hasContent = isSwagger && (response.schema !== undefined || produces.length > 0);
      responses.set(status, hasContent ? { ...response, content: contentOf(produces, response) } : response);
    } catch (error) {
      faults.push(error);
    }
  }
  return {
    route: `${method} ${key}`,
    method,
    key,
    id: textOf(operation.operationId),
    summary: textOf(operation.summary ?? item.summary),
    description: textOf(operation.description),
    tags: stringsOf(operation.tags),
    deprecated: operation.deprecated === true,
    parameters: isSwagger && upgraded ? upgraded.parameters : declared.filter((each) => !isBodyPart(each)),
    requestBody: operation.requestBody ? references.resolve(operation.requestBody) : upgraded?.requestBody,
    responses,
    servers: [listOf(operation.servers), listOf(item.servers)].find((servers) => servers.length > 0) ?? [],
    security: listOf(operation.security ?? root.security),
  };
}

function isBodyPart(parameter: JsonObject): boolean {
  return parameter.in === "body" || parameter.in === "formData";
}

function parameterList(value: Json | undefined): Json[] {
  if (value === undefined || value === null || Array.isArray(value)) return value ?? [];
  throw new UserError('Its "parameters" is not a list.');
}
