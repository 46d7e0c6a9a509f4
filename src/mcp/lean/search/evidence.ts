// What speaks for a tool as the answer to a query. `rank.ts` says how much each part counts.

import type { Profile } from "./profile.ts";
import type { Query, Role } from "./query.ts";
import { type Action, PARTING_VERBS, PEOPLE, type Wish } from "./vocabulary.ts";
import { termOf } from "./words.ts";

export type Field = "name" | "title" | "path" | "tags" | "description" | "takes" | "values" | "gives" | "says";

/** One term of a query, as an index knows it. */
export interface Concept {
  term: string;
  role: Role;
  /** From near 0, for a term that every tool uses, to 1. It is absent when no tool does. */
  rarity?: number;
  /** The indexed terms that may stand for it, each with its likeness from 0 to 1. */
  forms: Map<string, number>;
}

/** For each concept in turn, the likeness of the best form of it in each of a tool's fields. */
export type Matches = Partial<Record<Field, number>>[];

export interface Evidence {
  concepts: Concept[];
  matches: Matches;
  /** Decides what a match in the tool's schema is worth. */
  kind: "read" | "update" | "write";
  signs: Signs;
}

/** Each is from 0, which counts against the tool, to 1. */
export interface Signs {
  /** It makes the kind of call that is wanted. */
  fit: number;
  /** The same, or it is named after the query's verb. */
  action: number;
  /** It reads, or the query has a verb. */
  verbless: number;
  /** It has no verb of its own, such as `reject`, that the query lacks. */
  ownVerb: number;
  /** Its title or name opens with the query's own verb of reading, which tells `read_file` from `get_file_info`. */
  sameVerb: number;
  /** It does not do the very thing that the query would take back. */
  direction: number;
  /** It destroys nothing that the query did not ask it to. */
  harmless: number;
  /** The share of its subject that the query names, that of its title, and the greater of the two. */
  subject: number;
  title: number;
  focus: number;
  /** Its subject, or a field that it updates, is what the query is about. */
  head: number;
  /** Its subject is not only the place where that is, as a team is in "remove a user from a team". */
  inside: number;
  /** It changes the pod for "remove a label from a pod", and does not make one for "add a label to a pod". */
  holder: number;
  /** It is about people, if the query asks who. */
  people: number;
  /** Its path leads through nothing that the query leaves out, and the query names its nearest parent. */
  route: number;
  parent: number;
  /** It has the query's words in the same order. */
  phrase: number;
  /** It lists when many are wanted, and gets when one is. It writes to many at once if, and only if, that is asked for. */
  many: number;
  one: number;
  bulk: number;
  /** It is about the caller's own things when the query is, and not otherwise. */
  mine: number;
  theirs: number;
  /** It is neither deprecated nor in a part of the API, such as `admin`, that the query leaves out. */
  ordinary: number;
}

interface Asking {
  query: Query;
  concepts: Concept[];
  matches: Matches;
  rarity(term: string): number;
  /** The tool destroys something, and the query does not ask for that. */
  isUnasked: boolean;
}

/** How well a tool serves a query, by what was asked for and then the action that the tool does. */
const ACTION_FIT: Record<Wish, Record<Action, number>> = {
  list: { list: 1, get: 1, create: 0, update: 0, delete: 0, other: 0.1 },
  get: { list: 1, get: 1, create: 0, update: 0, delete: 0, other: 0.1 },
  create: { list: 0, get: 0, create: 1, update: 0.5, delete: 0, other: 0.6 },
  update: { list: 0, get: 0, create: 0.4, update: 1, delete: 0.1, other: 0.6 },
  delete: { list: 0, get: 0, create: 0, update: 0.3, delete: 1, other: 0.4 },
  stop: { list: 0, get: 0, create: 0.1, update: 0.9, delete: 0.8, other: 0.8 },
  unset: { list: 0, get: 0, create: 0.1, update: 1, delete: 0.6, other: 0.3 },
  other: { list: 0, get: 0, create: 0.8, update: 0.9, delete: 0.3, other: 1 },
};

const STATES = new Set(["state", "status"].map(termOf));
const PARTING = new Set(PARTING_VERBS.map(termOf));
export const PERSONS = new Set(PEOPLE.map(termOf));

export function evidenceOf(asking: Asking, tool: Profile): Evidence {
  const kind = isRead(tool) ? "read" : tool.actions.includes("update") ? "update" : "write";
  const asked = askedIn(asking, tool);
  const signs = {
    ...actionSigns(asking, tool, asked),
    ...topicSigns(asking, tool, asked),
    ...scopeSigns(asking.query, tool, asked),
  };
  return { concepts: asking.concepts, matches: asking.matches, kind, signs };
}

/** How surely the query names one of a tool's terms, from 0 to 1. */
type Asked = (term: string) => number;

/** Some terms go without saying: "who" asks for members, and "cancel" for a state that can be set to `CANCELLED`. */
function askedIn({ query, concepts, matches }: Asking, tool: Profile): Asked {
  const choices = concepts.map(({ role }, at) =>
    role === "verb" || role === "aside" ? (matches[at]?.values ?? 0) : 0,
  );
  const state = isRead(tool) ? 0 : Math.max(0, ...choices);
  const implied = (term: string): number =>
    STATES.has(term) ? state : query.isAboutPeople && PERSONS.has(term) ? 0.8 : 0;
  return (term) => Math.max(implied(term), ...concepts.map(({ forms }) => forms.get(term) ?? 0));
}

function actionSigns(
  { query, concepts, matches, isUnasked }: Asking,
  tool: Profile,
  asked: Asked,
): Pick<Signs, "fit" | "action" | "verbless" | "ownVerb" | "sameVerb" | "direction" | "harmless"> {
  const { name = 0, title = 0, path = 0 } = matches[concepts.findIndex(({ role }) => role === "verb")] ?? {};
  const fit = actionFit(query, tool);
  const says = (term: string | undefined): boolean => tool.text.includes(` ${term} `);
  return {
    fit,
    action: Math.max(fit, Math.max(name, title, path) * trustInName(query, tool)),
    verbless: Number(query.action !== undefined || isRead(tool)),
    ownVerb: tool.verbs.length === 0 || parts(query, tool) ? 1 : Math.max(...tool.verbs.map(asked)),
    sameVerb: Number(query.action !== "get" || query.command === undefined || tool.opening.includes(query.command)),
    direction: Number(!query.undoes || tool.actions.includes("delete") || says(query.command) || !says(query.undoes)),
    harmless: Number(!isUnasked),
  };
}

function topicSigns(
  { query, concepts, matches, rarity }: Asking,
  tool: Profile,
  asked: Asked,
): Pick<
  Signs,
  "subject" | "title" | "focus" | "head" | "inside" | "holder" | "people" | "route" | "parent" | "phrase"
> {
  const sum = (terms: string[], value: Asked): number =>
    terms.reduce((all, term) => all + rarity(term) * value(term), 0);
  const share = (terms: string[]): number => sum(terms, asked) / (sum(terms, () => 1) || 1);
  const among = (role: Role, terms: string[]): number =>
    Math.max(
      0,
      ...concepts.flatMap((each) => (each.role === role ? terms.map((term) => each.forms.get(term) ?? 0) : [])),
    );
  const [subject, title] = [share(tool.subject), share(tool.title)];
  const head = matches[concepts.findIndex(({ role }) => role === "head")];
  const updates = tool.actions.includes("update");
  const isPlace = among("head", tool.subject) === 0 && among("aside", tool.subject.slice(-1)) > 0;
  const makes = query.action === "create" && tool.actions.join() === "create" && tool.verbs.length === 0;
  const holders = [...(query.target?.source ?? []), ...(query.target?.owners ?? [])];
  const isHolder = holders.length === 0 || holders.includes(tool.subject.at(-1) ?? "");
  return {
    subject,
    title,
    focus: Math.max(subject, title),
    head: head
      ? Math.max(among("head", tool.subject), among("verb", tool.subject), updates ? (head.takes ?? 0) : 0)
      : 1,
    inside: Number(!head || !isPlace || updates || tool.verbs.length > 0),
    holder: Number(query.action === "unset" ? isHolder : !(head && isPlace && makes)),
    people: Number(!query.isAboutPeople || tool.subject.some((term) => PERSONS.has(term))),
    route: 1 / (1 + sum(tool.parents, (term) => 1 - asked(term))),
    parent: tool.owner.length === 0 ? 1 : Math.max(...tool.owner.map(asked)),
    phrase: phraseShare(concepts, tool),
  };
}

function scopeSigns(
  query: Query,
  tool: Profile,
  asked: Asked,
): Pick<Signs, "many" | "one" | "bulk" | "mine" | "theirs" | "ordinary"> {
  const wantsMany = query.action === "list" || query.plural;
  return {
    many: Number(!wantsMany || !tool.actions.includes("get")),
    one: Number(wantsMany || !query.isDefinite || !tool.actions.includes("list")),
    bulk: Number(isRead(tool) || (tool.isBulk ? query.plural : !query.isAboutAll)),
    mine: Number(!query.mine || tool.mine),
    theirs: Number(query.mine || !tool.mine),
    ordinary: Number(!tool.deprecated && tool.aside.every((term) => asked(term) > 0)),
  };
}

/** The share of the query's neighbouring words that are neighbours in the tool's title or path too. */
function phraseShare(concepts: Concept[], { text }: Profile): number {
  const terms = concepts.filter(({ role }) => role !== "plain").map(({ term }) => term);
  const pairs = terms.slice(1).map((term, at) => ` ${terms[at]} ${term} `);
  return pairs.length === 0 ? 1 : pairs.filter((pair) => text.includes(pair)).length / pairs.length;
}

function isRead({ actions }: Profile): boolean {
  return actions.includes("get") || actions.includes("list");
}

/**
 * How far to trust that a tool which mentions the query's verb does it. A write that mentions "assign" probably
 * assigns, a delete may undo it, and a read only shows what was assigned.
 */
function trustInName({ action }: Query, tool: Profile): number {
  if (isRead(tool)) return 0.2;
  if (action === "delete" || action === "unset") return tool.actions.includes("create") ? 0.2 : 0.9;
  return tool.actions.includes("delete") ? 0.5 : 0.9;
}

/** Whether the query would take one thing from another, and the tool has a verb for that, such as `disconnect`. */
function parts({ destroys, target }: Query, { verbs }: Profile): boolean {
  return destroys && !!target?.source.length && verbs.some((verb) => PARTING.has(verb));
}

/** A query with no verb rules out no kind of tool. */
function actionFit(query: Query, tool: Profile): number {
  const { action } = query;
  if (parts(query, tool)) return 1;
  return action ? Math.max(...tool.actions.map((done) => ACTION_FIT[action][done])) : 1;
}
