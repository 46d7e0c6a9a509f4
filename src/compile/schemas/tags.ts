import { isObject, type Json, type JsonObject, listOf, objectOf, toText, tryParseJson } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { distinct } from "../../lib/schema/assertions.ts";
import { type FlatSchema, UNLISTED } from "../../lib/schema/publish-flatten.ts";
import type { Discriminator, Lineage } from "../openapi/lineage.ts";
import { nameInReference } from "../openapi/references.ts";

/** Converts the parts of a subtype that its base lacks. `family` is all that it inherits. */
type ConvertParts = (parts: JsonObject[], family: JsonObject[]) => JsonObject;

/**
 * Spells out a discriminator as a union, in which each value of the tag picks one branch. Descriptions often list too
 * few values, so one more branch takes every other value, and asks no more than the description did without its tag.
 */
export class Tags {
  readonly #lineage: Lineage;
  readonly #discriminator: Discriminator;
  /** The schema that is being converted, with all that it inherits. */
  readonly #family: JsonObject[];

  constructor(lineage: Lineage, discriminator: Discriminator, family: JsonObject[]) {
    this.#lineage = lineage;
    this.#discriminator = discriminator;
    this.#family = family;
  }

  /** The branches of a union that the description lists, with the tag pinned in those that leave it open. */
  pinned(raws: Json[], branches: JsonObject[]): JsonObject[] {
    const kinds = raws.map((raw, index) => ({ branch: branches[index] ?? {}, ...this.#kindOfBranch(objectOf(raw)) }));
    const open = kinds.filter(({ values, isPinned }) => values.length > 0 && !isPinned);
    const listed = distinct(kinds.flatMap(({ values }) => values));
    const others = open.map(({ branch }) => ({ ...branch }));
    const rest = this.#unlisted(listed, distinct(open.flatMap(({ allowed = [] }) => allowed)));
    return [
      ...kinds.flatMap((kind): JsonObject[] =>
        open.includes(kind) ? kind.values.map((value) => this.#tagged(kind.branch, { enum: [value] })) : [kind.branch],
      ),
      ...(open.length > 0 ? [{ ...this.#tagged({}, rest), anyOf: others, [UNLISTED]: true }] : []),
    ];
  }

  /** What a schema gains from the subtypes that extend it, as one more part to be merged with its own. */
  ofSubtypes(convert: ConvertParts): JsonObject | undefined {
    const { base = {}, isTop, subtypes = [] } = this.#lineage.subtypesIn(this.#family) ?? {};
    const allowed = this.#allowed(this.#family);
    // The schema at the top is usually abstract, so its name is no value unless the description says that it is.
    const own = this.#valuesOf(base, isTop ? undefined : this.#lineage.nameOf(base));
    if (subtypes.length === 0) {
      return own.length > 0 ? this.#tagged({}, { anyOf: [{ enum: own }, { [UNLISTED]: true }] }) : undefined;
    }
    const inherited = new Set(this.#family);
    const kinds = subtypes.map((subtype) => {
      const family = this.#lineage.familyOf(subtype);
      const parts = family.filter((part) => !inherited.has(part));
      // A broken reference in a subtype must not cost the tool, which worked without it.
      const fields = this.#lineage.isWhole(subtype) ? convert(parts, family) : {};
      return { fields, values: this.#valuesOf(subtype, this.#lineage.nameOf(subtype)) };
    });
    const listed = distinct(kinds.flatMap(({ values }) => values));
    const plain = distinct([...own, ...(allowed ?? [])]).filter((value) => !listed.includes(value));
    const unnamed = kinds.filter(({ values }) => values.length === 0).map(({ fields }) => fields);
    const rest = { ...this.#tagged({}, this.#unlisted(listed, [])), [UNLISTED]: true };
    return {
      anyOf: [
        ...[...kinds, { fields: {}, values: plain }].flatMap(({ fields, values }) =>
          values.map((value) => this.#tagged(fields, { enum: [value] })),
        ),
        unnamed.length > 0 ? { ...rest, anyOf: [{}, ...unnamed] } : rest,
      ],
    };
  }

  #kindOfBranch(raw: JsonObject): { values: Json[]; allowed?: Json[]; isPinned: boolean } {
    const links = [raw, ...listOf(raw.allOf).map(objectOf)].filter(({ $ref }) => typeof $ref === "string");
    const [link] = links.length === 1 ? links : [];
    const schema = this.#lineage.unaliased(link);
    const family = this.#lineage.familyOf(raw);
    const allowed = this.#allowed(family);
    const refusesTag =
      this.#tagSchemas(family).length === 0 && family.some((part) => part.additionalProperties === false);
    if (!link || !schema || refusesTag || allowed?.length === 1) {
      const isNarrower = allowed?.length !== this.#allowed([])?.length;
      return { values: (isNarrower && allowed) || [], isPinned: true };
    }
    // A branch that is a union of its own has the values of its branches, and none for its name.
    const isUnion = family.some((part) => !this.#family.includes(part) && (part.oneOf ?? part.anyOf));
    const name = isUnion ? undefined : (this.#lineage.nameOf(schema) ?? nameInReference(toText(link.$ref)));
    const hasTag = this.#lineage.discriminatorIn(family)?.tag === this.#discriminator.tag;
    const heirs = (hasTag && !isUnion && this.#lineage.subtypesIn(this.#lineage.familyOf(schema))?.subtypes) || [];
    const values = distinct([
      ...this.#valuesOf(schema, name),
      ...heirs.flatMap((heir) => this.#valuesOf(heir, this.#lineage.nameOf(heir))),
    ]);
    return { values, allowed, isPinned: allowed?.every((value) => values.includes(value)) ?? false };
  }

  /** The values of the tag that mean this schema: the first of these ways to say so that the tag's own schema allows. */
  #valuesOf(schema: JsonObject, name: string | undefined): Json[] {
    const family = this.#lineage.familyOf(schema);
    const allowed = this.#allowed(family);
    const own = [schema, ...listOf(schema.allOf).map(objectOf)].filter(({ $ref }) => $ref === undefined);
    const extensions = own
      .map((part) => part["x-ms-discriminator-value"] ?? part["x-discriminator-value"])
      .filter((value) => value !== undefined);
    const narrowed = own.includes(this.#discriminator.holder)
      ? []
      : this.#flatTag(own).values.filter((value) => value !== null);
    const ways = [this.#discriminator.mapped.get(schema) ?? [], extensions, narrowed.length === 1 ? narrowed : []];
    const { types } = this.#flatTag([...this.#family, ...family]);
    const spelt = (given: Json): Json[] => {
      const text = toText(given);
      if (!allowed) return types.length === 0 || types.includes("string") ? [text] : typed(text);
      const exact = allowed.filter((value) => toText(value) === text);
      return exact.length > 0 ? exact : allowed.filter((value) => foldName(toText(value)) === foldName(text));
    };
    const found = [...ways, name === undefined ? [] : [name], narrowed].map((values) => values.flatMap(spelt));
    return found.find((values) => values.length > 0) ?? [];
  }

  /** The values that the tag's own schemas allow, or `undefined` where it is free. */
  #allowed(family: JsonObject[]): Json[] | undefined {
    const { types, values } = this.#flatTag([...this.#family, ...family]);
    const given = values.filter((value) => value !== null);
    return given.length > 0 ? distinct(types[0] === "string" ? given.map(toText) : given) : undefined;
  }

  /** The tag's own schema. Where a subtype and its base cannot both be satisfied, the subtype is believed. */
  #flatTag(family: JsonObject[]): FlatSchema {
    return this.#lineage.flatten({ allOf: this.#tagSchemas(family).reverse() });
  }

  #tagSchemas(family: JsonObject[]): Json[] {
    return family.map(({ properties }) => valueAt(properties, [this.#discriminator.tag])).filter(isObject);
  }

  #unlisted(listed: Json[], allowed: Json[]): JsonObject {
    const left = allowed.filter((value) => !listed.includes(value));
    const excluded = listed.length > 0 ? { not: { enum: listed } } : {};
    return { ...excluded, ...(left.length > 0 ? { enum: left } : { [UNLISTED]: true }) };
  }

  #tagged(schema: JsonObject, rule: JsonObject): JsonObject {
    const { tag } = this.#discriminator;
    const own = valueAt(schema.properties, [tag]);
    const property = isObject(own) ? { ...rule, allOf: [own] } : rule;
    return { ...schema, properties: { ...objectOf(schema.properties), [tag]: property } };
  }
}

/** A mapping's keys are strings, even where the tag is a number or a boolean. */
function typed(text: string): Json[] {
  const value = tryParseJson(text);
  return typeof value === "number" || typeof value === "boolean" ? [value] : [];
}
