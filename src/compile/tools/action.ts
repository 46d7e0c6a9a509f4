// Where an operation's own name is, under what generators put around it.

import { NAMES_THE_OPERATION } from "../../core/writes/words.ts";
import { type Json, listOf, objectOf } from "../../lib/json.ts";
import { textOf } from "../openapi/nodes.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";

const METHOD = "(?:get|put|post|delete|patch|head|options)";
const FILE_TYPE = /\.(?:json|xml|php|aspx?|cgi|do|\{[^}]*\})$/;

const selectsAction = (name: string): boolean =>
  NAMES_THE_OPERATION.test(name) || /^(?:x-amz-target|soapaction|cmd|act|do|(?:ws)?function)$/i.test(name);

/** The segments of a key's path, without its query, fragment or file type. */
export function segmentsOf(key: string): string[] {
  return key
    .replace(/\{([^}=]*)=[^}]*\}/g, "{$1}")
    .replace(/\{?[?#].*/, "")
    .split("/")
    .map((segment) => segment.replace(FILE_TYPE, ""))
    .filter(Boolean);
}

/** The action that a key selects, as `/#Action=DeleteQueue` and `/api.php?op=delete` do. */
export function actionInKey(key: string): string | undefined {
  const pairs = [...key.matchAll(/[?#&]([\w-]+)=([^&#{]+)/g)];
  return pairs.find(([, name = ""]) => selectsAction(name))?.[2];
}

/** The action that the key selects, or else a parameter or body field such as `Action` that has only one value. */
export function selectedAction({ key, parameters, requestBody }: ApiOperation, references: References): string {
  const [media] = Object.values(objectOf(requestBody?.content));
  const fields: [string, Json | undefined][] = [
    ...parameters.map(({ name, schema }): [string, Json | undefined] => [textOf(name), schema]),
    ...Object.entries(objectOf(references.resolve(objectOf(media).schema).properties)),
  ];
  const values = fields
    .filter(([name]) => selectsAction(name))
    .map(([, schema]) => references.resolve(schema))
    .map((schema) => (schema.const === undefined ? listOf(schema.enum) : [schema.const]));
  return actionInKey(key) ?? textOf(values.find((choices) => choices.length === 1)?.[0]);
}

/** What follows the method in an id such as AWS's `GET_DeleteQueue`. */
export function afterMethod({ id, method }: ApiOperation): string | undefined {
  const [, first = "", rest = ""] = /^([a-z]+)[^a-z\d]+(.+)/i.exec(id) ?? [];
  return first === method || (first.toUpperCase() === method && /^[A-Z][a-z]/.test(rest)) ? rest : undefined;
}

/** The name of the function behind a FastAPI id, which is that name, then the path, then the method. */
export function functionName({ id, key }: ApiOperation): string | undefined {
  const rest = new RegExp(`^(.+)_${METHOD}$`).exec(id)?.[1];
  // A proxy may have put segments before the path since the id was made.
  const paths = [...key.matchAll(/\/(?=[^{]|$)|^\//g)].map(({ index }) => key.slice(index).replace(/\W/g, "_"));
  const path = paths.find((each, index) => (index === 0 || each.length > 1) && rest?.endsWith(each));
  return (path && rest?.slice(0, -path.length).replace(/_api(?:_v\d+)?$/, "")) || undefined;
}

/** The operationId without the method, path and counter that AWS, FastAPI and Spring add to it. */
export function ownId(operation: ApiOperation): string {
  const id = functionName(operation) ?? afterMethod(operation) ?? operation.id;
  return id.replace(new RegExp(`Using${METHOD}(?:_\\d+)?$`, "i"), "");
}
