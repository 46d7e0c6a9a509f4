import { XMLParser, XMLValidator } from "fast-xml-parser";
import { DEEPEST } from "./node.ts";

/** Text that a server might read otherwise than we do. Its message follows "it" and never quotes the text. */
export class Unreadable extends Error {}

export interface Named {
  localName: string;
  /** Empty where it has none. */
  namespace: string;
}

export interface Element extends Named {
  attributes: (Named & { text: string })[];
  children: Element[];
  /** The runs of text between its comments, CDATA sections and children. */
  texts: string[];
}

/** A node in the library's ordered form: one key for its name, and `:@` for its attributes. */
type Ordered = Record<string, unknown>;

const MARKUP = /<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|(<[!?])/g;
const DECLARATION = /^\ufeff?\s*(?:<\?xml\s[\w\s="'.-]{0,200}\?>)?/;
const PREDEFINED = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));
const BOUND_ALREADY = new Map([["xml", "http://www.w3.org/XML/1998/namespace"]]);

/** A document's root element. No DOCTYPE is processed, and no entity is expanded but XML's own five. */
export function parseXml(text: string): Element {
  const [declaration = ""] = DECLARATION.exec(text) ?? [];
  const content = text.slice(declaration.length);
  const [, encoding = "utf-8"] = /encoding\s*=\s*["']([^"']*)/.exec(declaration) ?? [];
  const readsAsUtf8 = /^utf-?8$/i.test(encoding) || (/ascii|8859|125\d/i.test(encoding) && !/[^\0-\x7f]/.test(content));
  if (!readsAsUtf8) throw new Unreadable("declares an encoding other than UTF-8");
  for (const [, other] of content.matchAll(MARKUP)) {
    if (other) throw new Unreadable("has a DOCTYPE or a processing instruction");
  }
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    processEntities: false,
    parseTagValue: false,
    trimValues: false,
    cdataPropName: "#cdata",
    commentPropName: "#comment",
    maxNestedTags: DEEPEST,
  });
  let nodes: Ordered[] = [];
  try {
    if (XMLValidator.validate(content) === true) nodes = parser.parse(content);
  } catch {
    // Reported below. The library's messages quote the text.
  }
  const [root, ...others] = elementOf("", nodes, {}, BOUND_ALREADY).children;
  if (!root || others.length > 0) throw new Unreadable("is not one well-formed XML document");
  return root;
}

function elementOf(name: string, nodes: Ordered[], given: Record<string, string>, outer: Map<string, string>): Element {
  const all = Object.entries(given).map(([key, text]) => ({
    name: key.slice("@_".length),
    text: decoded(text.replace(/[\t\n]/g, " ")),
  }));
  const declared = all.filter((attribute) => /^xmlns(?::|$)/.test(attribute.name));
  const bindings = declared.map(({ name: key, text }) => [key.slice("xmlns:".length), text] as const);
  const scope = bindings.length === 0 ? outer : new Map([...outer, ...bindings]);
  if (scope.size > DEEPEST) throw new Unreadable(`declares more than ${DEEPEST} namespaces`);
  const attributes = all
    .filter((attribute) => !declared.includes(attribute))
    .map(({ name: key, text }) => ({ ...named(key, key.includes(":") ? scope : BOUND_ALREADY), text }));
  const element: Element = { ...named(name, scope), attributes, children: [], texts: [] };
  for (const { ":@": own = {}, ...node } of nodes) {
    const [key = "", content] = Object.entries(node)[0] ?? [];
    if (key === "#text") element.texts.push(decoded(String(content)));
    else if (key === "#cdata") element.texts.push(String((content as Ordered[])[0]?.["#text"] ?? ""));
    else if (key !== "#comment")
      element.children.push(elementOf(key, content as Ordered[], own as Record<string, string>, scope));
  }
  return element;
}

function named(name: string, scope: Map<string, string>): Named {
  const colon = name.indexOf(":");
  const namespace = scope.get(name.slice(0, Math.max(colon, 0)));
  if (colon >= 0 && namespace === undefined) throw new Unreadable("uses a prefix that it does not declare");
  return { localName: name.slice(colon + 1), namespace: namespace ?? "" };
}

function decoded(text: string): string {
  return text.replace(/&(?:#x([\da-fA-F]{1,8});|#(\d{1,8});|(\w{2,4});)?/g, (_all, hex, decimal, entity) => {
    const code = hex ? Number.parseInt(hex, 16) : Number(decimal);
    const char = code <= 0x10ffff ? String.fromCodePoint(code) : PREDEFINED.get(entity);
    if (char === undefined) throw new Unreadable("has an entity that XML itself does not define");
    return char;
  });
}
