import { isObject, type Json, type JsonObject, objectOf, stringsOf } from "../../../../lib/json.ts";
import { foldName, valueAt } from "../../../../lib/paths.ts";
import { typesOf } from "../../../../lib/schema/assertions.ts";
import type { Checker } from "../../../../lib/schema/checker.ts";
import { elementSchema, propertyNames } from "../../../../lib/schema/members.ts";

export const XSI = "http://www.w3.org/2001/XMLSchema-instance";
/** The most levels of elements that are written or read. */
export const DEEPEST = 64;

/** The name under which an element's own text goes. */
export const TEXT = "#text";

type NodeType = "element" | "attribute" | "text" | "cdata" | "none";

/** A field that has a place in an element, with the keys that lead to it through objects that have no element. */
export interface Slot {
  keys: string[];
  node: XmlNode;
  /** It is one element of a list that has no wrapper. */
  repeats: boolean;
}

/** How the value at one place in a body is written as XML (OpenAPI 3.2, XML Object). */
export class XmlNode {
  /** With its prefix. */
  readonly name: string;
  readonly prefix: string;
  readonly localName: string;
  readonly namespace: string | undefined;
  readonly nodeType: NodeType;
  readonly types: string[];
  readonly #checker: Checker;
  readonly #schema: Json;
  readonly #inferred: { name: string; isRoot?: boolean };
  readonly #facets: JsonObject[];
  readonly #chosen: JsonObject[];
  readonly #hasBranches: boolean;
  readonly #items = new Map<Json | undefined, XmlNode>();
  readonly #narrowed = new Map<string, XmlNode>();
  #fields: Map<string, XmlNode> | undefined;
  #slots: Map<string, Slot[]> | undefined;

  /** `chosen` are the schemas that a value is known to fit, whose rules come before those of other branches. */
  constructor(checker: Checker, schema: Json, inferred: { name: string; isRoot?: boolean }, chosen?: JsonObject[]) {
    const facets = checker.document.facets(schema);
    checker.allowance.spend(facets.length + 1);
    this.#checker = checker;
    this.#schema = schema;
    this.#inferred = inferred;
    this.#facets = [...new Set([...(chosen ?? []), ...facets])];
    this.#chosen = chosen ?? [];
    this.#hasBranches = !chosen && facets.some(({ anyOf, then }) => anyOf ?? then);
    const telling = chosen?.length ? chosen : facets;
    this.types = telling.flatMap(typesOf);
    const rules: Record<string, string | undefined> = Object.assign({}, ...telling.map(({ xml }) => xml).reverse());
    const isBare = this.types.includes("array") && !inferred.isRoot;
    this.nodeType = (rules.nodeType as NodeType | undefined) ?? (isBare ? "none" : "element");
    // The name of a list counts only when the list has an element of its own.
    const name = (this.nodeType !== "none" && rules.name) || inferred.name;
    const colon = name.indexOf(":");
    // An attribute is in a namespace only through a prefix.
    const needed = this.nodeType === "attribute" && rules.namespace ? "ns" : "";
    this.prefix = colon > 0 ? name.slice(0, colon) : (rules.prefix ?? needed);
    this.localName = name.slice(colon + 1);
    this.name = this.prefix ? `${this.prefix}:${this.localName}` : name;
    this.namespace = rules.namespace;
  }

  /** The same place, by the rules of the branches that a value fits. */
  narrowedTo(value: Json): XmlNode {
    if (!this.#hasBranches) return this;
    const chosen = this.#checker.applied(this.#schema, value);
    const key = chosen.map((part) => this.#facets.indexOf(part)).join();
    // A forced field may keep a value from fitting any branch, and then all of them are consulted.
    const fitsNone = chosen.some(({ anyOf }) => Array.isArray(anyOf) && !chosen.some((part) => anyOf.includes(part)));
    if (fitsNone) return this;
    const node = this.#narrowed.get(key) ?? new XmlNode(this.#checker, this.#schema, this.#inferred, chosen);
    this.#narrowed.set(key, node);
    return node;
  }

  /** The declared fields, in the schema's order. */
  get fields(): Map<string, XmlNode> {
    this.#fields ??= new Map(
      propertyNames(this.#facets).map((name) => {
        const [chosen = [], all = []] = [this.#chosen, this.#facets].map((facets) =>
          facets.map(({ properties }) => valueAt(properties, [name])).filter(isObject),
        );
        return [name, new XmlNode(this.#checker, { allOf: chosen.length > 0 ? chosen : all }, { name })];
      }),
    );
    return this.#fields;
  }

  /** A field that the schema does not list. */
  other(name: string): XmlNode {
    const { additionalProperties } = this.#facets.find((facet) => isObject(facet.additionalProperties)) ?? {};
    const { xml: _oneNameForAll, ...schema } = objectOf(additionalProperties);
    return new XmlNode(this.#checker, { ...schema, xml: { name } }, { name });
  }

  item(index: number): XmlNode {
    const schema = this.#facets.map((facet) => elementSchema(facet, index)).find(isObject);
    const own = this.#facets.find(({ xml }) => objectOf(xml).namespace ?? objectOf(xml).prefix)?.xml;
    const { namespace, prefix } = this.nodeType === "none" ? objectOf(own) : {};
    // Where a list has no element, its namespace can only be meant for its items.
    const placed = own && this.nodeType === "none" ? { allOf: [schema ?? {}, { xml: { namespace, prefix } }] } : schema;
    const node = this.#items.get(schema) ?? new XmlNode(this.#checker, placed ?? {}, { name: this.name });
    this.#items.set(schema, node);
    return node;
  }

  /** What the schema puts directly in this node's element, and a server might take something of this name for. */
  slotsLike(name: string): Slot[] {
    if (!this.#slots) {
      const slots = new Map<string, Slot[]>();
      for (const slot of this.#slotsWithin([])) {
        const stems = new Set([...slot.node.#stems(), ...slot.keys.slice(-1).map(stem)]);
        for (const each of stems) slots.set(each, [...(slots.get(each) ?? []), slot]);
      }
      this.#slots = slots;
    }
    return this.#slots.get(stem(name)) ?? [];
  }

  isNamedLike(name: string): boolean {
    return this.#stems().includes(stem(name));
  }

  get isText(): boolean {
    return ["text", "cdata"].includes(this.nodeType) || (this.nodeType === "none" && !this.types.includes("array"));
  }

  #stems(): string[] {
    const names = this.#facets.flatMap(({ xml }) => stringsOf(objectOf(xml).name));
    return [this.localName, ...names, ...(this.isText ? [TEXT] : [])].map(stem);
  }

  #slotsWithin(path: string[]): Slot[] {
    return [...this.fields].flatMap(([key, node]): Slot[] => {
      const keys = [...path, key];
      this.#checker.allowance.spend();
      if (node.nodeType !== "none") return [{ keys, node, repeats: false }];
      if (node.types.includes("array")) return [{ keys, node: node.item(0), repeats: true }];
      return node.fields.size === 0 || path.includes(key) ? [{ keys, node, repeats: false }] : node.#slotsWithin(keys);
    });
  }
}

function stem(name: string): string {
  return foldName(name.replace(/^.*:/, ""));
}
