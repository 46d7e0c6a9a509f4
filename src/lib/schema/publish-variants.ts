import { type Json, objectOf, toText } from "../json.ts";
import { type FlatSchema, type Flatten, UNLISTED } from "./publish-flatten.ts";

/** Further subtypes are not looked at, because the note is shortened long before it would reach them. */
const MOST_SUBTYPES = 100;

/** Says which fields each branch of a union requires, because merging the branches loses that. */
export function variantNote(flat: FlatSchema, flatten: Flatten): string {
  const listed = flat.variants.filter(({ keywords }) => !keywords[UNLISTED]);
  const isDiscriminated = listed.length < flat.variants.length;
  const variants = isDiscriminated ? listed.slice(0, MOST_SUBTYPES) : listed;
  const tagOf = (variant: FlatSchema, name: string): Json[] => flatten(variant.properties.get(name)).values;
  const tag = [...(variants[0]?.properties.keys() ?? [])].find(
    (name) =>
      variants.every((variant) => tagOf(variant, name).length === 1) &&
      new Set(variants.map((variant) => tagOf(variant, name)[0])).size >
        (isDiscriminated && variants.length === 1 ? 0 : 1),
  );
  const needed = ({ required }: FlatSchema): string =>
    required.filter((name) => name !== tag && !flat.required.includes(name)).join(" + ");
  if (!tag) {
    const needs = variants.map(needed);
    return !isDiscriminated && needs.length > 1 && needs.every(Boolean)
      ? `Needs one of: ${[...new Set(needs)].join("; ")}.`
      : "";
  }
  const base = objectOf(flat.keywords.properties);
  const unlisted = flat.variants.find(({ keywords }) => keywords[UNLISTED]);
  const isShared = (name: string): boolean =>
    Object.hasOwn(base, name) ||
    Boolean(unlisted?.properties.has(name) && variants.every((each) => each.properties.has(name)));
  const optional = ({ properties, required }: FlatSchema): string =>
    [...properties]
      .filter(([name, field]) => !required.includes(name) && !isShared(name) && !flatten(field).keywords.readOnly)
      .map(([name]) => name)
      .join(", ");
  const sentence = (label: string, namesOf: (variant: FlatSchema) => string): string => {
    const entries = variants.flatMap((variant) => {
      const names = namesOf(variant);
      return names ? `${toText(tagOf(variant, tag)[0])}: ${names}` : [];
    });
    return entries.length > 0 ? `${label} for each ${tag}: ${entries.join("; ")}.` : "";
  };
  return `${sentence("Needed", needed)} ${isDiscriminated ? sentence("Optional", optional) : ""}`.trim();
}
