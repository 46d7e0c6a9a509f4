import { ANY_SEGMENTS } from "../../../core/catalog.ts";

/** One segment of a path about to be sent: its decoded text, and the template that it came from. */
export interface Segment {
  text: string;
  template: string;
}

interface Node {
  literals: Map<string, Node>;
  /** Keyed by the template with its names removed, so that `{id}` and `{slug}` are one branch. */
  templates: Map<string, Node>;
  /**
   * The segment with all its variables merged into one. GitHub spells one segment both `{base}...{head}` and
   * `{basehead}`.
   */
  joined?: string;
  /** Where a resource name of any length comes next: the node for each of its segments but the last. */
  leading?: Node;
  route?: string;
}

export const VARIABLE = /\{([^{}]*)\}/g;
export const ONE_VARIABLE = /^\{[^{}]*\}$/;
const HOLE = "{}";
const OPEN = `{${ANY_SEGMENTS}}`;

/** Every path of an API, as a tree that is built on first use and searched one segment at a time. */
export class RouteTable {
  readonly #routes: string[];
  #root: Node | undefined;

  constructor(routes: string[]) {
    this.#routes = routes;
  }

  /**
   * The route that a server would prefer to the one meant: it matches too, and is more literal where the two
   * templates first differ. The method is ignored, because OpenAPI matches the path first and some servers
   * never look further. So is case, as in Express and ASP.NET.
   */
  rival(segments: Segment[]): string | undefined {
    this.#root ??= plant(this.#routes);
    return search(this.#root, segments, 0, false);
  }

  /** Whether any route matches a path of these decoded segments. */
  describes(texts: string[]): boolean {
    this.#root ??= plant(this.#routes);
    const segments = texts.map((text) => ({ text, template: HOLE }));
    return search(this.#root, segments, 0, true) !== undefined;
  }
}

function plant(routes: string[]): Node {
  const root = newNode();
  for (const route of routes) {
    const path = route.slice(route.indexOf("/")).replace(/[?#].*/s, "");
    let nodes = [root];
    for (const template of withSegments(path).split("/").filter(Boolean)) {
      const isOpen = template.includes(OPEN);
      nodes = [...nodes, ...(isOpen ? nodes.map(leadingOf) : [])].map((node) => childOf(node, template));
    }
    for (const node of nodes) node.route ??= path;
  }
  return root;
}

/** Writes out the patterns of resource names, so that each of their segments is one of the path's. */
function withSegments(path: string): string {
  return path.replace(/\{[^{}=]*=([^{}]*)\}/g, (_variable, pattern: string) => pattern.replace(/\*+/g, "{$&}"));
}

function childOf(node: Node, template: string): Node {
  const shape = shapeOf(template);
  const children = shape.includes(HOLE) ? node.templates : node.literals;
  const child = children.get(shape) ?? newNode();
  children.set(shape, child);
  if (template.endsWith("}")) child.joined ??= template.replace(/\}[^{]*\{/g, "");
  return child;
}

function leadingOf(node: Node): Node {
  node.leading ??= newNode();
  node.leading.leading = node.leading;
  return node.leading;
}

function newNode(): Node {
  return { literals: new Map(), templates: new Map() };
}

function search(node: Node, segments: Segment[], at: number, ahead: boolean): string | undefined {
  const segment = segments[at];
  if (!segment) return ahead ? node.route : undefined;
  const text = segment.text.toLowerCase();
  const ours = segment.template.includes("{") ? literalness(shapeOf(segment.template)) : Infinity;
  const beneath = (child: Node | undefined, theirs: number): string | undefined =>
    child && (ahead || theirs >= ours) ? search(child, segments, at + 1, ahead || theirs > ours) : undefined;
  let found = beneath(node.literals.get(text), Infinity);
  for (const [shape, child] of node.templates)
    if (!found && matches(shape, text))
      found = beneath(child, child.joined === segment.template ? ours : literalness(shape));
  return found ?? beneath(node.leading, 0);
}

function shapeOf(template: string): string {
  if (ONE_VARIABLE.test(template)) return HOLE;
  return percentDecode(template.replace(VARIABLE, HOLE)).toLowerCase();
}

function literalness(shape: string): number {
  if (shape === HOLE) return 0;
  return shape.includes(HOLE) ? shape.replaceAll(HOLE, "").length : Infinity;
}

/** Whether text fits a segment's template, in which each variable takes at least one character. */
function matches(shape: string, text: string): boolean {
  if (shape === HOLE) return text !== "";
  const [first = "", ...middle] = shape.split(HOLE);
  const last = middle.pop() ?? "";
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let at = first.length;
  for (const literal of middle) {
    const found = text.indexOf(literal, at + 1);
    if (found === -1) return false;
    at = found + literal.length;
  }
  return at < text.length - last.length;
}

const utf8 = new TextDecoder();

/** Decodes what it can and leaves the rest, as a lenient server does. */
export function percentDecode(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    utf8.decode(Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16))),
  );
}
