import { isSureVerb, isVerb, startsAction } from "../../core/writes/verbs.ts";
import { EDITS, setOf } from "../../core/writes/words.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { actionInKey, afterMethod, functionName, ownId } from "./action.ts";
import { asOne, isVersion, resourcesOf, withoutVersions } from "./route-words.ts";

/** The words that generators put after a path to say the method. */
const SAYS_METHOD = setOf(
  "get post put patch delete list index show retrieve read create store update destroy partial",
);
const NAMES_A_CLASS = /^(?:controller|service|api|resource|handler|endpoint|view|viewset|impl)$/;

export interface IdParts {
  /** What the action belongs to, such as the `issues` of `issues/create-comment`. */
  group: string[];
  /** The group is a class, a service or a tag, and so may not be what the action is done to. */
  isGroupLoose: boolean;
  /** Empty for an id that is missing, only spells out the route, or cannot be split into words. */
  action: string[];
}

/** Splits `UsersController_findAll`, `VirtualMachines_List`, `compute.instances.list` and `repos/get`. */
export function idPartsOf(operation: ApiOperation): IdParts {
  const id = (ownId(operation) || (actionInKey(operation.key)?.replace(/^[A-Z].*\./, "") ?? "")).replace(/_\d+$/, "");
  if (spellsRoute(operation, wordsOf(id)) || runsTogether(operation, wordsOf(id)))
    return { group: [], isGroupLoose: true, action: [] };
  const isPair =
    /^[A-Za-z\d]+(?:Controller|Service)(?:V\d+)?_|^[A-Z][A-Za-z\d]*_[A-Z][a-z]+[A-Z]/.test(id) ||
    (/^[A-Z][A-Za-z\d]*_[A-Za-z]/.test(id) && !startsAction(wordsOf(id.replace(/_.*/, "")).join("")));
  const split = id.split(isPair ? /(?<=^[^_]*)_/ : /[./#]|::/).map(wordsOf);
  const parts = split.length > 1 ? split : afterTag(operation, wordsOf(id));
  const [words = [], ...owners] = parts.filter((part) => part.length > 0).reverse();
  const owner = withoutVersions(owners[0] ?? []);
  const isClass = NAMES_A_CLASS.test(owner.at(-1) ?? "");
  // Kubernetes puts its tag, such as `core_v1`, inside every id.
  const tag = operation.tags.map(wordsOf).find((each) => isVersion(each.at(-1) ?? "")) ?? [];
  const action = withoutVersions(
    `_${words.join("_")}_`
      .replace(`_${tag.join("_")}_`, "_")
      .split("_")
      .filter(Boolean),
  );
  return {
    group: owner.length > 0 ? owner.slice(0, isClass ? -1 : undefined) : withoutVersions(tag),
    isGroupLoose: isClass || owner.length === 0,
    action: action.filter((word, index) => !/^(?:an?|the)$/.test(word) || index === action.length - 1),
  };
}

/** Splits an id that starts with its tag, as `items-read_items` and `issueCreateComment` do. */
function afterTag({ tags }: ApiOperation, words: string[]): string[][] {
  const tag = wordsOf(tags[0] ?? "");
  const rest = words.slice(tag.length);
  const [verb = ""] = rest;
  const isTagged =
    tag.every((word, index) => word === words[index]) && rest.length > 1 && (isSureVerb(verb) || EDITS.has(verb));
  return isTagged && !isVerb(tag[0] ?? "") ? [tag, rest] : [words];
}

/** As `Getprojectspendlimit` does. A word that the route itself has, such as `invoiceitems`, is the API's own. */
function runsTogether({ key, summary }: ApiOperation, words: string[]): boolean {
  const path = wordsOf(key);
  const nouns = [...path, ...wordsOf(summary)].flatMap((word) => asOne([word])).filter((word) => word.length > 3);
  const isRun = (word: string): boolean =>
    word.length > 11 && !path.some((each) => each.includes(word)) && nouns.some((noun) => word.indexOf(noun) > 2);
  return words.some(isRun);
}

/** As `PostCustomersCustomer`, `get_files_id` and `users_partial_update` do. */
function spellsRoute(operation: ApiOperation, words: string[]): boolean {
  const { key, method } = operation;
  if (functionName(operation) || actionInKey(key)) return false;
  const path = wordsOf(key);
  const resources = resourcesOf(key);
  const start = words[0] === method.toLowerCase() ? 1 : 0;
  const end = start === 0 ? words.findLastIndex((word) => !SAYS_METHOD.has(word)) + 1 : words.length;
  const middle = words.slice(start, end);
  const hasMethod = start > 0 || end < words.length || afterMethod(operation) !== undefined;
  const isWholePath = resources.every((resource) => resource.words.every((word) => words.includes(word)));
  // A person might have written `getTrees` for `GET /trees`.
  const isPlain =
    start === 1 &&
    /^(?:get|put|patch|delete)/.test(operation.id) &&
    middle.join() === resources[0]?.words.join() &&
    !key.includes("{");
  return (
    hasMethod && isWholePath && !isPlain && middle.every((word) => path.includes(word) || /^(?:id|by)$/.test(word))
  );
}
