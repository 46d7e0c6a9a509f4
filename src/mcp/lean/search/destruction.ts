// Reads what a destructive tool destroys, and by what verbs it says so.

import { bareVerb, DESTROYS, isSureVerb } from "../../../core/writes/verbs.ts";
import { isVerb } from "./grammar.ts";
import { targetOf } from "./target.ts";
import { termOf, wordsOf } from "./words.ts";

export interface Destruction {
  verbs: string[];
  /** The terms for the thing that is destroyed. */
  things: string[];
  /** It takes that thing away, where another tool may only overwrite it. */
  deletes: boolean;
  /** The terms for what it says that it takes the thing from. */
  sources: string[];
}

/** A tool's words. `title` is its summary, and `subject` the terms of what it acts on. */
interface Worded {
  name: string;
  route?: string;
  title: string;
  description: string;
  subject: string[];
}

const OPENING_READ = 120;
/** A `webhook_endpoint` is a webhook. */
const GENERIC = new Set(["endpoint", "record", "object", "resource", "instance", "definition"].map(termOf));
/** `/variables/name/{name}` says how a variable is found, and deletes no name. */
const LOOKUP = new Set(["name", "slug", "id"].map(termOf));

export function destructionBy(tool: Worded): Destruction {
  const { title } = tool;
  const openings = [title, tool.description].map((text) => bareVerb(wordsOf(text.slice(0, OPENING_READ))[0] ?? ""));
  const destroying = destroyingVerbs(wordsOf(`${tool.name} ${title}`), openings);
  // One that says "Move or rename a file" is marked destructive for what it may overwrite, and does those two things.
  const [, joint, second = ""] = wordsOf(tool.description.slice(0, OPENING_READ));
  const named = tool.route ? [] : wordsOf(tool.name).slice(0, 1);
  const others = [...named, ...openings, ...(joint === "or" ? [bareVerb(second)] : [])].filter(isVerb);
  return {
    verbs: (destroying.length > 0 ? destroying : others).map(termOf),
    ...destroyedBy(tool),
    deletes: destroying.length > 0 || others.length === 0 || /^DELETE /.test(tool.route ?? ""),
  };
}

/** In `delete_transfer` the verb is "delete", so a word that may be a noun counts only when there is no surer one. */
function destroyingVerbs(words: string[], openings: string[]): string[] {
  const named = words.filter((word) => DESTROYS.has(word));
  const verbs = [named.find(isSureVerb) ?? named[0] ?? "", ...openings];
  const isSure = verbs.some((verb) => DESTROYS.has(verb) && isSureVerb(verb));
  return verbs.filter((verb) => DESTROYS.has(verb) && (isSureVerb(verb) || !isSure));
}

/** `/conversations.kick`, whose title is "Removes a user from a conversation", does nothing to the conversation. */
function destroyedBy({ name, route, title, subject }: Worded): Pick<Destruction, "things" | "sources"> {
  const targets = [title, ...(route ? [] : [name])].flatMap((text) => {
    const words = wordsOf(text.replace(/(?<=\bpull) request|[.(,:] .*|\(.*/gi, ""));
    const verb = words.slice(0, 3).find((word) => isVerb(bareVerb(word)));
    return verb ? targetOf(words, verb) : [];
  });
  const sources = targets.flatMap(({ thing, source }) => (thing ? source : []));
  const last = subject
    .slice(subject.findLastIndex((term) => !GENERIC.has(term)))
    .filter((term) => !sources.includes(term) && !LOOKUP.has(term));
  return { things: [...last, ...targets.flatMap(({ thing }) => thing ?? [])], sources };
}
