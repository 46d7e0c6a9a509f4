// An outline is the part of a JSON Schema that a type can express. It is plain data, and small enough to keep one for
// every reply of a large description.

type Scalar = "string" | "number" | "boolean" | "null";
export type Literal = string | number | boolean;

/** `"object"` is an object of which nothing is declared. `{ object }` holds the id under which its fields are kept. */
export type Outline =
  | Scalar
  | "object"
  | "unknown"
  | { object: string }
  | { list: Outline }
  | { map: Outline }
  | { values: Literal[]; more?: number }
  | { anyOf: Outline[] };

/** A tuple, because a catalog holds thousands. `limits` are its format, bounds and default, in words. */
export type Field = [name: string, outline: Outline, isRequired: 0 | 1, limits?: string, description?: string];

/** An outline, with the way to the fields of its objects. An object that lies too deep to have been kept has none. */
export interface Outlined {
  root: Outline;
  fieldsOf(id: string): Field[] | undefined;
}

/** The name that an object's schema has in its description, or `""`. Its id is that name, a `#` and a number. */
export function nameInId(id: string): string {
  return id.slice(0, id.lastIndexOf("#"));
}

/** What an outline may be, through its unions, lists and maps. */
export function leavesOf(outline: Outline): Outline[] {
  if (typeof outline === "string") return [outline];
  if ("anyOf" in outline) return outline.anyOf.flatMap(leavesOf);
  if ("list" in outline) return leavesOf(outline.list);
  return "map" in outline ? leavesOf(outline.map) : [outline];
}

export function objectsIn(outline: Outline): string[] {
  return leavesOf(outline).flatMap((leaf) => (typeof leaf !== "string" && "object" in leaf ? leaf.object : []));
}

/** The union of some outlines, without repeats. */
export function eitherOf(outlines: Outline[]): Outline {
  const all = outlines.flatMap((each) => (typeof each !== "string" && "anyOf" in each ? each.anyOf : each));
  const [only = "unknown", ...others] = new Map(all.map((each) => [JSON.stringify(each), each])).values();
  if (all.includes("unknown")) return "unknown";
  return others.length === 0 ? only : { anyOf: [only, ...others] };
}

/** Whether an object only wraps the records that a reply is about, as `{ data: [...], has_more }` does. */
export function isEnvelope(fields: Field[]): boolean {
  const isRecord = fields.some(([name]) => /^(?:s?id|uuid|name)$/.test(name));
  return !isRecord && fields.length <= 12 && fields.some(([, outline]) => objectsIn(outline).length > 0);
}
