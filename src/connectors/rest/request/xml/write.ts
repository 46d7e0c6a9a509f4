import { XMLBuilder } from "fast-xml-parser";
import { InvalidArguments } from "../../../../core/refusal.ts";
import { isObject, type Json, type JsonObject } from "../../../../lib/json.ts";
import { valueAt } from "../../../../lib/paths.ts";
import { formatPath, type Problem } from "../../../../lib/schema/problem.ts";
import { textOf } from "../encoding.ts";
import { DEEPEST, type XmlNode, XSI } from "./node.ts";

/** XML 1.0, sections 2.2 and 2.3, less the colon, which would choose a namespace. */
const FORBIDDEN = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
const NAME_START =
  "A-Z_a-z\\u00c0-\\u00d6\\u00d8-\\u00f6\\u00f8-\\u02ff\\u0370-\\u037d\\u037f-\\u1fff\\u2070-\\u218f\\u2c00-\\u2fef\\u3001-\\ud7ff";
const NAME = new RegExp(`^[${NAME_START}][\\u0300-\\u036f${NAME_START}\\d.\\u00b7-]*$`);
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** An element that is being filled, in the library's ordered form. */
interface Parent {
  children: object[];
  attributes: Record<string, string>;
  /** The namespaces in scope, by prefix. */
  namespaces: Map<string, string>;
  /** The node whose element this is. The document itself has the root's. */
  owner: XmlNode;
}

type Path = Problem["path"];

export function writeXml(root: XmlNode, value: Json): string {
  const document: Parent = { children: [], attributes: {}, namespaces: new Map(), owner: root };
  write(document, root, value, ["body"]);
  if (document.children.length !== 1)
    throw refusal(["body"], "is sent as XML, so it must hold exactly one root element");
  // The library's own escaping leaves out line ends and tabs, which a parser would then change.
  const options = { preserveOrder: true, ignoreAttributes: false, processEntities: false, cdataPropName: "#cdata" };
  return new XMLBuilder(options).build(document.children);
}

function write(parent: Parent, place: XmlNode, value: Json, path: Path): void {
  if (path.length > DEEPEST) throw refusal(path.slice(0, 2), `nests deeper than ${DEEPEST}`);
  const node = place.narrowedTo(value);
  // A list where the schema describes none repeats its element, as a list without a wrapper does.
  if (Array.isArray(value) && node.nodeType === "element" && !node.types.includes("array")) {
    for (const [index, element] of value.entries()) write(parent, node, element, [...path, index]);
  } else if (node.nodeType === "element") writeElement(parent, node, value, path);
  else if (node.nodeType === "none") writeContent(parent, node, value, path);
  else if (value === null) return;
  else if (node.nodeType === "attribute") {
    declare(parent, node, path);
    parent.attributes[`@_${node.name}`] = escaped(plainText(value, path), /[&<>"\t\n\r]/g);
  } else writeText(parent, plainText(value, path), node.nodeType === "cdata");
}

function writeElement(parent: Parent, node: XmlNode, value: Json, path: Path): void {
  const element: Parent = { children: [], attributes: {}, namespaces: parent.namespaces, owner: node };
  declare(element, node, path);
  if (value === null) Object.assign(element.attributes, { "@_xmlns:xsi": XSI, "@_xsi:nil": "true" });
  writeContent(element, node, value, path);
  parent.children.push({ [node.name]: element.children, ":@": element.attributes });
}

function writeContent(parent: Parent, node: XmlNode, value: Json, path: Path): void {
  if (isObject(value)) writeFields(parent, node, value, path);
  else if (Array.isArray(value)) {
    for (const [index, element] of value.entries()) {
      const item = node.item(index);
      // The items of a list within a list need an element, or they would run together.
      const isNested = Array.isArray(element) && item.nodeType === "none";
      (isNested ? writeElement : write)(parent, item, element, [...path, index]);
    }
  } else if (value !== null) writeText(parent, plainText(value, path), false);
}

function writeFields(parent: Parent, node: XmlNode, value: JsonObject, path: Path): void {
  for (const [key, field] of node.fields) {
    const member = valueAt(value, [key]);
    if (member !== undefined) write(parent, field, member, [...path, key]);
  }
  for (const [key, member] of Object.entries(value)) {
    if (member === undefined || node.fields.has(key)) continue;
    if (!NAME.test(key)) throw refusal([...path, key], "is not a name that an XML element can have");
    // The declared field has been validated, guarded, forced or hidden, and a second copy would get round all four.
    const taken = [...parent.owner.slotsLike(key), ...node.slotsLike(key)][0];
    if (taken) throw refusal([...path, key], `would be read as ${taken.keys.join(".")}. Give it under that name`);
    write(parent, node.other(key), member, [...path, key]);
  }
}

function writeText({ children }: Parent, text: string, asCdata: boolean): void {
  // A CDATA section has no way to keep a carriage return.
  const isRaw = asCdata && !text.includes("\r");
  children.push(isRaw ? { "#cdata": [{ "#text": text }] } : { "#text": escaped(text, /[&<>\r]/g) });
}

/** Checks a node's name, and declares its namespace on the element unless that is in scope already. */
function declare(element: Parent, { prefix, localName, namespace }: XmlNode, path: Path): void {
  if (!NAME.test(localName) || !NAME.test(prefix || "none")) throw refusal(path, "has a name that XML cannot hold");
  if (namespace === undefined || prefix === "xml" || element.namespaces.get(prefix) === namespace) return;
  element.namespaces = new Map(element.namespaces).set(prefix, namespace);
  element.attributes[prefix ? `@_xmlns:${prefix}` : "@_xmlns"] = escaped(namespace, /[&<>"]/g);
}

function plainText(value: Json, path: Path): string {
  const items = Array.isArray(value) ? value : [value];
  if (items.some((item) => isObject(item) || Array.isArray(item))) {
    throw refusal(path, "is sent as an XML attribute or as text, so it cannot hold an object");
  }
  // XML Schema writes a list in an attribute with spaces between its items.
  const text = items.map(textOf).join(" ");
  if (FORBIDDEN.test(text)) throw refusal(path, "holds a character that XML cannot carry, such as a control character");
  return text;
}

function escaped(text: string, special: RegExp): string {
  return text.replace(special, (char) => ENTITIES[char] ?? `&#${char.charCodeAt(0)};`);
}

function refusal(path: Path, problem: string): InvalidArguments {
  return new InvalidArguments(`${formatPath(path)} ${problem}.`);
}
