// What a type shows when it cannot show everything.

import { type Field, objectsIn } from "../../../lib/outline/outline.ts";
import { LONGEST_NAME } from "../../../lib/words.ts";

/** How much of an outline is written. */
export interface Extent {
  /** The levels of objects that show their fields. */
  whole: number;
  /** The levels below those, at which a large object shows only the fields that say which record it is. */
  brief: number;
  /** The most fields of one object. */
  fields: number;
  /** The most values of one enum. */
  values: number;
  /** Characters of a field's description. */
  text: number;
}

const SMALL_OBJECT = 8;
const MOST_KEY_FIELDS = 6;
const KEY_FIELD =
  /^(?:[su]?id|uuid|number|key|slug|login|(?:user|full|display)?_?name|title|email|state|status|type|ref|sha|amount)$/i;
const LINK = /(?:^|_)(?:ur[il]|links?|href)$|Ur[il]$/;

/** The fields to show of an object at this depth, in their own order. */
export function chosenFields(all: Field[], depth: number, { whole, brief, fields: most }: Extent): Field[] {
  const fields = all.filter(([name]) => name.length <= LONGEST_NAME);
  if (depth >= whole + brief) return [];
  if (depth >= whole && fields.length > SMALL_OBJECT) {
    const keys = fields.filter(([name, outline]) => KEY_FIELD.test(name) && objectsIn(outline).length === 0);
    return (keys.length > 0 ? keys : fields).slice(0, MOST_KEY_FIELDS);
  }
  const need = ([name, , isRequired]: Field): number =>
    KEY_FIELD.test(name) ? 3 : LINK.test(name) ? isRequired - 1 : isRequired + 1;
  const kept = new Set(fields.toSorted((a, b) => need(b) - need(a)).slice(0, most));
  return fields.filter((field) => kept.has(field));
}
