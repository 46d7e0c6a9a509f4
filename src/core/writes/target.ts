import { isObject, type Json, objectOf } from "../../lib/json.ts";
import { decodedIfValid } from "../../lib/paths.ts";
import { isMasked } from "../../lib/redaction/mask.ts";
import { scalarsIn } from "../../lib/strings.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import {
  ADDS,
  BATCHES,
  DESCRIBES,
  EDITS,
  endsInRead,
  GENERIC_ROUTES,
  isSwitchWord,
  MONEY,
  NAMES_THE_OPERATION,
  SINGLETONS,
  singular,
  soundsLikeRead,
} from "./words.ts";

/** A write as the history has it. */
export interface Written {
  tool: string;
  connector: string;
  /** For REST, the method and the path. */
  request?: string;
  arguments?: Json;
  /** Some of its arguments were too large to keep. */
  arguments_cut?: true;
  only_reads?: true;
}

/** What a write acts on, and how. */
export interface Target {
  method?: string;
  /** The path of its record or collection. Absent where the route does not tell, as for RPC and remote tools. */
  place?: string[];
  /** The words that say what it does: those that end its route, or those of its name. */
  words: string[];
  /** An addition makes one more of something, and so leaves what was there as it is. A payment is one that moves money. */
  kind: "read" | "change" | "addition" | "payment";
  /** The values by which it names records, in lower case. */
  ids: Set<string>;
  /** The values that choose a state, such as `paused` or `false`. */
  switches: Set<string>;
  /** The words of its arguments' names. */
  fields: Set<string>;
  isCut: boolean;
}

/** The kind of a GraphQL operation, and its first field. */
const GRAPHQL = /^\s*(query|mutation)?[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)/;

export function targetOf({ tool, request = "", arguments: args, arguments_cut, only_reads }: Written): Target {
  const [, method, path] = /^([A-Z]+) (\/.*)$/.exec(request) ?? [];
  const values = { ...valuesOf(args), isCut: arguments_cut === true };
  if (only_reads) return { ...values, method, words: [], kind: "read" };
  if (path === undefined) {
    // A remote tool's request is "connector: name", and that name has no prefix of ours.
    const words = [...stemsOf(request.split(": ")[1] ?? tool), ...operationIn(args)];
    return { ...values, words, kind: kindOf(words, args) };
  }
  const segments = segmentsOf(path);
  const parameters = new Set(Object.values(objectOf(args)).flatMap((value) => (isObject(value) ? [] : textsOf(value))));
  const isValue = (segment: string): boolean =>
    parameters.has(segment.toLowerCase()) || (/\d/.test(segment) && !/^v\d+[a-z\d.]*$/.test(segment));
  for (const segment of segments.filter(isValue)) values.ids.add(segment.toLowerCase());
  const place = segments.map((segment) => segment.toLowerCase());
  const last = segments.at(-1) ?? "";
  if (isValue(last)) return { ...values, method, place, words: [], kind: "change" };

  const words = stemsOf(last);
  const noun = wordsOf(last.slice(0, LONGEST_NAME)).at(-1) ?? "";
  const isCollection = singular(noun) !== noun && !SINGLETONS.has(noun) && !GENERIC_ROUTES.has(noun) && !isCall(last);
  if (isCollection)
    return { ...values, method, place, words, kind: method === "POST" ? additionOf(words, args) : "change" };
  // What is left is a verb or a single part, such as `/campaigns/1/pause` or `/me`.
  const isOfRecord = segments.some(isValue);
  const named = [...(isOfRecord ? [] : stemsOf(segments.at(-2) ?? "")), ...words, ...operationIn(args)];
  const kind = method !== "POST" ? "change" : endsInRead(last) ? "read" : kindOf(named, args);
  if (isOfRecord)
    return { ...values, method, place: kind === "change" ? place.slice(0, -1) : place, words: named, kind };
  return { ...values, method, place: method === "POST" ? undefined : place, words: named, kind };
}

function kindOf(words: string[], args: Json | undefined): Target["kind"] {
  if (soundsLikeRead(words)) return "read";
  if (words.some((word) => isSwitchWord(word) || EDITS.has(word))) return "change";
  // A batch that names no verb makes new records, unless its items have ids of their own.
  const isNewBatch =
    words.some((word) => BATCHES.has(word)) && !scalarsIn(args).some(([, name]) => /^(?:ids?|path|url)$/i.test(name));
  return isNewBatch || words.some((word) => ADDS.has(word)) || hasAmount(args) ? additionOf(words, args) : "change";
}

function additionOf(words: string[], args: Json | undefined): Target["kind"] {
  return words.some((word) => MONEY.has(word)) || hasAmount(args) ? "payment" : "addition";
}

function hasAmount(args: Json | undefined): boolean {
  return namesIn(args).includes("amount");
}

/** `/v1/jobs/7:cancel` ends in a verb, and `/Calls.json` in a collection. */
function segmentsOf(path: string): string[] {
  const plain = path.replace(/\.(?:json|xml)$/, "").replace(/:([a-z]\w*)$/i, "/$1");
  return plain.split("/").flatMap((segment) => (segment ? decodedIfValid(segment) : []));
}

/** `/chat.deleteMessages` and `/removeMembers` name an action, although they end in a plural. */
function isCall(segment: string): boolean {
  const [first = "", second] = stemsOf(segment);
  return (
    segment.includes(".") ||
    (second !== undefined && (ADDS.has(first) || isSwitchWord(first) || EDITS.has(first) || soundsLikeRead([first])))
  );
}

function stemsOf(name: string): string[] {
  return wordsOf(name.slice(0, LONGEST_NAME)).map(singular);
}

function textsOf(value: Json | undefined): string[] {
  return scalarsIn(value).map(([scalar]) => scalar.toLowerCase());
}

/** An API with one endpoint says in a field such as `method`, or in its GraphQL, what each call does. */
function operationIn(args: Json | undefined): string[] {
  const fields = Object.entries({ ...objectOf(args), ...objectOf(objectOf(args).body) });
  return fields.flatMap(([name, value]) => {
    if (typeof value !== "string") return [];
    if (NAMES_THE_OPERATION.test(name)) return stemsOf(value);
    const [, kind, field = ""] = (name === "query" && GRAPHQL.exec(value.slice(0, 1000))) || [];
    return field && kind !== "mutation" ? ["query"] : stemsOf(field);
  });
}

function valuesOf(args: Json | undefined): Pick<Target, "ids" | "switches" | "fields"> {
  const [ids, switches, fields] = [new Set<string>(), new Set<string>(), new Set<string>(namesIn(args))];
  for (const [scalar, name] of scalarsIn(args)) {
    const value = scalar.toLowerCase();
    const words = stemsOf(name);
    const last = words.at(-1) ?? "";
    const isText = DESCRIBES.has(last) && !/^(?:status|state|mode|type|action|command)$/.test(last);
    if (
      value === "true" ||
      value === "false" ||
      (!isText && !/[\d\s]/.test(value) && stemsOf(value).some(isSwitchWord))
    )
      switches.add(`${name}=${value}`);
    else if (last === "amount" && value.startsWith("-")) switches.add("negative");
    else if (last === "status" || last === "state") switches.add(`${name}=${value}`);
    else if (!DESCRIBES.has(last) && !NAMES_THE_OPERATION.test(name) && value !== "" && !isMasked(value))
      ids.add(value);
  }
  return { ids, switches, fields };
}

/** An empty list has no scalar, and its name still says what it replaces. */
function namesIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(namesIn);
  return isObject(value) ? Object.entries(value).flatMap(([name, inner]) => [...stemsOf(name), ...namesIn(inner)]) : [];
}
