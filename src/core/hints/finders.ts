import { type JsonObject, objectOf, stringsOf, toText } from "../../lib/json.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import type { Need } from "../catalog.ts";
import { DESCRIBES, EDITS } from "../writes/words.ts";
import { elementOf, type Hinted, seemsToRead } from "./hinted.ts";
import { kindOf, type Lister, placeOf } from "./listers.ts";

const ID = /^(?:s?ids?|uuids?|number|index|key|slug)$/;
/** Beside the words that describe a record, these are a value that the caller makes up or picks from a fixed set. */
const NO_RECORD = /^(?:name|email|path|secret|password|event|scope|permission|context|extension|change)$/;
const MOST_NEEDS = 4;
/** A second listing tool is kept for a caller from whom the first is hidden. */
const MOST_FINDERS = 2;
const MOST_OF_A_KIND = 20;
/** A parent in the path of this share of the tools, such as an account or a namespace, is one that the caller knows. */
const AMBIENT_SHARE = 0.25;
const FEWEST_AMBIENT = 20;

/** Works out which tools list the records whose ids another tool takes. */
export class Finders {
  readonly #byPlace: Map<string, Lister[]>;
  readonly #byKind = new Map<string, Lister[]>();
  readonly #ambient: Set<string>;

  constructor(tools: Hinted[], listers: Lister[]) {
    const sorted = listers.toSorted((a, b) => a.effort - b.effort);
    this.#byPlace = Map.groupBy(sorted, ({ place }) => place.join("/"));
    for (const lister of sorted) {
      for (const kind of lister.kinds)
        this.#byKind.set(kind, [...(this.#byKind.get(kind) ?? []), lister].slice(0, MOST_OF_A_KIND));
    }
    const firstParents = Map.groupBy(tools, ({ route = "" }) => parentsIn(placeOf(route))[0]?.join("/") ?? "");
    const fewest = Math.max(FEWEST_AMBIENT, tools.length * AMBIENT_SHARE);
    this.#ambient = new Set([...firstParents].flatMap(([parent, under]) => (under.length >= fewest ? parent : [])));
  }

  /** The innermost parameter of the path comes first, and optional arguments last. */
  needsOf(tool: Hinted): Need[] {
    return [...this.#inPath(tool).toReversed(), ...this.#inArguments(tool)]
      .map((need) => ({ ...need, tools: need.tools.filter((name) => name !== tool.name).slice(0, MOST_FINDERS) }))
      .filter(({ tools }) => tools.length > 0)
      .slice(0, MOST_NEEDS);
  }

  #inPath({ name: toolName, route = "", detail }: Hinted): Need[] {
    const place = placeOf(route);
    const names = [...route.replace(/[?#].*/, "").matchAll(/\{([^}=]*)[^}]*\}/g)].map(([, name = ""]) => name);
    return parentsIn(place).flatMap((parent, at) => {
      const [name = "", next] = [names[at], place[parent.length + 1]];
      const argument = publishedName(detail, name);
      // In `/repos/{owner}/{repo}` neither part is an id that a list would give.
      const isPart = parent.at(-1) === "{}" || next === "{}";
      if (!argument || isPart || (next !== undefined && this.#ambient.has(parent.join("/")))) return [];
      const own = withoutId(name);
      const kind = own.length > 0 && own.join() !== "name" ? own : wordsOf(parent.at(-1) ?? "");
      const made = next === undefined && /^P(?:OST|UT) /.test(route) ? makingVerb(toolName) : undefined;
      // A record that is created at its own path has no name in any list yet.
      if (made !== undefined && made !== "add") return [];
      // A lister below this very parameter would need the id that it is to find.
      const isUseful = (lister: Lister): boolean =>
        !`${lister.place},`.startsWith(`${parent},{},`) && !(made && `${lister.place}` === `${parent}`);
      // What is added comes from the widest list, since a near one holds only the members of something else.
      const elsewhere = NO_RECORD.test(kindOf(kind)) ? [] : this.#ofKind(kind, made ? [] : place).filter(isUseful);
      const listers = (made ? undefined : this.#byPlace.get(parent.join("/"))) ?? elsewhere;
      return [{ argument, tools: listers.map((lister) => lister.name) }];
    });
  }

  #inArguments(tool: Hinted): Need[] {
    const { name, route = "", detail } = tool;
    const inPath = detail.http?.parameters.flatMap(
      (each) => (each.in === "path" && publishedName(detail, each.name)) || [],
    );
    const [place, isAdding] = [placeOf(route), !route.startsWith("DELETE")];
    const ownKind = kindOf(wordsOf(place.findLast((segment) => segment !== "{}") ?? ""));
    const holders = [detail.published, objectOf(objectOf(detail.published.properties).body)];
    const needs = holders.flatMap((holder) =>
      Object.entries(objectOf(holder.properties)).flatMap(([argument, schema]): Need[] => {
        const isOptional = !stringsOf(holder.required).includes(argument) || undefined;
        // A read's optional arguments only narrow it.
        if (inPath?.includes(argument) || (isOptional && seemsToRead(tool)) || !mayBeId(argument, objectOf(schema)))
          return [];
        // The bare `id` of a tool with no route is that of the thing in its name, as in `delete_page`.
        const own = withoutId(argument);
        const kind = own.length > 0 || route ? own : wordsOf(name.slice(0, LONGEST_NAME)).slice(-1);
        const isBare = route !== "" && own.length === wordsOf(argument.slice(0, LONGEST_NAME)).length;
        // The `tag` of a call to `/tags` is the new tag itself.
        if (isBare && isAdding && !objectOf(schema).items && kindOf(own) === ownKind) return [];
        const listers = this.#ofKind(kind, place)
          // What is listed at the tool's own path is what has been added there already.
          .filter((lister) => !route || !isAdding || `${lister.place}` !== `${place}`)
          // One word with no `id` after it has too many senses to be matched in another part of the API.
          .filter((lister) => !isBare || own.length > 1 || lister.place.length - sharedBy(lister, place) <= 1);
        return [{ argument, tools: listers.map((lister) => lister.name), isOptional }];
      }),
    );
    return needs.sort((a, b) => Number(a.isOptional ?? false) - Number(b.isOptional ?? false));
  }

  /** The listers of a kind. One under a parent that `place` lacks would need an id of its own, and so comes later. */
  #ofKind(words: string[], place: string[]): Lister[] {
    const cost = (lister: Lister): number => lister.place.length - 2 * sharedBy(lister, place);
    return this.#byKind.get(kindOf(words))?.toSorted((a, b) => cost(a) - cost(b)) ?? [];
  }
}

/** How many segments a lister's path has in common with another, from the start. */
function sharedBy({ place: own }: Lister, place: string[]): number {
  return [...own, ""].findIndex((segment, at) => segment !== place[at]);
}

/** The verb by which a tool's name says that it only makes something, as `create_or_update_secret` does not. */
function makingVerb(name: string): string | undefined {
  const words = wordsOf(name.slice(0, LONGEST_NAME));
  return words.some((word) => EDITS.has(word) && word !== "put")
    ? undefined
    : words.find((word) => /^(?:create|add)$/.test(word));
}

/** For each parameter of a path, the segments before it. */
function parentsIn(place: string[]): string[][] {
  return place.flatMap((segment, at) => (segment === "{}" ? [place.slice(0, at)] : []));
}

/** What the model calls a parameter of the path. A forced or hidden one has no such name. */
function publishedName({ http, published }: Hinted["detail"], name: string): string | undefined {
  const argument = http?.parameters.find((each) => each.in === "path" && each.name === name)?.argument ?? name;
  const shown = Object.entries(http?.moves ?? {}).find(([, keys]) => keys.join(".") === argument)?.[0] ?? argument;
  return Object.hasOwn(objectOf(published.properties), shown) ? shown : undefined;
}

function withoutId(name: string): string[] {
  const words = wordsOf(name.slice(0, LONGEST_NAME));
  return ID.test(words.at(-1) ?? "") ? words.slice(0, -1) : words;
}

/** A `customer` may be an id, but a `comment` or a `version` is the thing itself. */
function mayBeId(name: string, schema: JsonObject): boolean {
  const { type, enum: values } = elementOf(schema);
  const last = kindOf(wordsOf(name.slice(0, LONGEST_NAME)).slice(-1));
  return /^(?:string|integer|number)$/.test(toText(type)) && !values && !DESCRIBES.has(last) && !NO_RECORD.test(last);
}
