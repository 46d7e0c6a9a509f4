import { type Json, type JsonObject, objectOf, tryParseJson } from "../../../../lib/json.ts";
import { withPlainNumbers } from "../../../../lib/numbers.ts";
import { nested, valueAt } from "../../../../lib/paths.ts";
import { type Slot, TEXT, type XmlNode, XSI } from "./node.ts";
import { type Element, type Named, Unreadable } from "./parse.ts";

const BOOLEANS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

/** Something directly inside an element: a child, an attribute or its text. */
type Piece = Named & { nodeType: "element" | "attribute" | "text"; element?: Element; text?: string };

/**
 * The value that a document spells under its schema's rules. Servers differ on a field that is given twice, or in
 * nearly the right way, so such a document is `Unreadable`: a guard could judge one value while the server took another.
 */
export function readXml(root: XmlNode, element: Element): Json {
  const document: Element = {
    localName: "",
    namespace: element.namespace,
    attributes: [],
    children: [element],
    texts: [],
  };
  if (root.nodeType === "none") return readFields(root, document);
  if (!root.isNamedLike(element.localName)) {
    throw new Unreadable(`does not have ${root.name} as its root element`);
  }
  return readElement(root, element);
}

function readElement(node: XmlNode, element: Element): Json {
  const { attributes, children, texts } = element;
  const isNil = attributes.some(
    (each) => isXsi(each) && each.localName === "nil" && /^(?:true|1)$/.test(each.text.trim()),
  );
  if (isNil) {
    if (children.length > 0 || texts.join("").trim() || !attributes.every(isXsi))
      throw new Unreadable("has content in a nil element");
    return null;
  }
  if (node.types.includes("array")) return readItems(node, element);
  if (node.types.includes("object") || node.fields.size > 0) return readFields(node, element);
  if (children.length === 0 && attributes.every(isXsi)) return typed(node, textIn(element));
  if (node.types.length > 0) throw new Unreadable(`has more than text in ${node.name}`);
  return readFields(node, element);
}

function readItems(node: XmlNode, list: Element): Json[] {
  if (textIn(list).trim()) throw new Unreadable("has text where its schema has a list");
  return list.children.map((child, index) => {
    const item = node.item(index);
    if (!isExactly(item, { ...child, nodeType: "element" }, list))
      throw new Unreadable(`has a list that holds more than ${item.name} elements`);
    return readElement(item, child);
  });
}

function readFields(node: XmlNode, element: Element): JsonObject {
  const text = textIn(element);
  const pieces: Piece[] = [
    ...element.attributes
      .filter((each) => !isXsi(each) || node.slotsLike(each.localName).some((slot) => slot.node.prefix !== ""))
      .map((each): Piece => ({ ...each, nodeType: "attribute" })),
    ...element.children.map((child): Piece => ({ ...child, nodeType: "element", element: child })),
    ...(text.trim() ? [{ localName: TEXT, namespace: "", nodeType: "text", text } as const] : []),
  ];
  const readPiece = (place: XmlNode, piece: Piece): Json =>
    piece.element ? readElement(place, piece.element) : typed(place, piece.text ?? "");
  const others: [string, Json][] = [];
  let declared: JsonObject = {};
  for (const [place, group] of Map.groupBy(pieces, (piece) => slotOf(node, piece, element) ?? piece.localName)) {
    if (typeof place === "string") {
      const other = node.other(place);
      const item = other.nodeType === "none" ? other.item(0) : other;
      const values = group.map((piece) => readPiece(item, piece));
      others.push([place, values.length === 1 && item === other ? (values[0] ?? null) : values]);
      continue;
    }
    const values = group.map((piece) => readPiece(place.node, piece));
    if (!place.repeats && values.length > 1) throw new Unreadable(`gives ${place.node.name} twice`);
    declared = withField(declared, place.keys, place.repeats ? values : (values[0] ?? null));
  }
  if (others.some(([key]) => Object.hasOwn(declared, key))) throw new Unreadable("gives one field in two ways");
  return { ...declared, ...Object.fromEntries(others) };
}

function withField(object: JsonObject, [key = "", ...rest]: string[], value: Json): JsonObject {
  const inner = valueAt(object, [key]);
  return { ...object, [key]: inner === undefined ? nested(rest, value) : withField(objectOf(inner), rest, value) };
}

function slotOf(node: XmlNode, piece: Piece, parent: Element): Slot | undefined {
  const alike = node.slotsLike(piece.localName);
  const [exact, rival] = alike.filter((slot) => isExactly(slot.node, piece, parent));
  const near = exact ? rival : alike[0];
  if (near) throw new Unreadable(`does not write ${near.node.name} as its schema does`);
  return exact;
}

function isExactly(node: XmlNode, piece: Piece, parent: Element): boolean {
  if (node.isText || piece.nodeType === "text") return node.isText && piece.nodeType === "text";
  if (node.localName !== piece.localName || (node.nodeType === "attribute") !== (piece.nodeType === "attribute"))
    return false;
  if (node.namespace !== undefined) return node.namespace === piece.namespace;
  // Descriptions often leave out a namespace that the whole document is in.
  return (
    node.prefix !== "" ||
    piece.namespace === "" ||
    (piece.nodeType === "element" && piece.namespace === parent.namespace)
  );
}

/** Some servers join the runs of text around a comment or a CDATA section, and others take only one of them. */
function textIn({ texts }: Element): string {
  if (texts.filter((text) => text.trim()).length > 1) throw new Unreadable("has text that is split into pieces");
  return texts.join("");
}

function typed({ types, name }: XmlNode, text: string): Json {
  const word = text.trim();
  if (types.includes("array")) return word === "" ? [] : word.split(/\s+/);
  if (types.length === 0 || types.includes("string")) return text;
  if (word === "") return null;
  const flag = types.includes("boolean") ? BOOLEANS.get(word.toLowerCase()) : undefined;
  // A leading zero is left unread, because some servers take it to mean octal.
  const value = flag ?? (/^\+?[-\d]/.test(word) ? tryParseJson(word.replace(/^\+/, "")) : undefined);
  if (value === undefined) throw new Unreadable(`has a value for ${name} that is not of its type`);
  return withPlainNumbers(value);
}

function isXsi({ namespace }: Named): boolean {
  return namespace === XSI;
}
