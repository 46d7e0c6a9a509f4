import { compile, getRegisteredFunctions, type JSONValue, TreeInterpreter } from "@jmespath-community/jmespath";
import { isExactNumber, isObject, type Json } from "../json.ts";
import { valueAt } from "../paths.ts";
import { type Call, CORRECTED, equal, operand, order, payFor } from "./select-functions.ts";
import { Work } from "./select-work.ts";

type Node = ReturnType<typeof compile>;
type NodeOf<Type> = Extract<Node, { type: Type }>;
type Visit = typeof TreeInterpreter.visit;

const LONGEST_EXPRESSION = 2000;
const FUNCTIONS = new Set(getRegisteredFunctions());
const ARITHMETIC = new Set(["abs", "avg", "ceil", "floor", "sum"]);
/**
 * Finds integer literals that the parser would round. It matches quoted text too, so that digits inside it are skipped.
 */
const LITERALS = /`\s*(-?\d{16,})\s*`|(["'`])(?:\\.|(?!\2)[^\\])*\2/gs;

/** Applies a JMESPath expression, within a fixed amount of work. */
export function select(data: Json, expression: string): Json {
  const tree = parse(expression);
  try {
    return new BoundedInterpreter().run(tree, data);
  } catch (error) {
    throw new Error(`_select could not be applied. ${reasonOf(error)}`);
  }
}

/** Whether an expression's result is true in JMESPath's sense, where an empty list, object or string is not. */
export function holds(data: Json, expression: string): boolean {
  return new BoundedInterpreter().run({ type: "NotExpression", child: parse(expression) }, data) === false;
}

/** As `holds`, but an error is a no. `contains(roles, 'admin')` is an error for someone who has no roles. */
export function surelyHolds(data: Json, expression: string): boolean {
  try {
    return holds(data, expression);
  } catch {
    return false;
  }
}

/** What is wrong with an expression that is meant as a test. Each of the slips here parses, and would never hold. */
export function conditionProblem(expression: string): string | undefined {
  try {
    parse(expression);
  } catch (error) {
    return reasonOf(error)
      .replace(/^_select /, "")
      .replace(/ An example.*/, "");
  }
  const bare = expression.replace(/'(?:\\.|[^'\\])*'|`[^`]*`/g, "''");
  const unknown = bare
    .replace(/"(?:\\.|[^"\\])*"/g, "")
    .match(/\w+(?=\s*\()/g)
    ?.find((name) => name !== "in" && !FUNCTIONS.has(name));
  if (unknown) return `calls ${unknown}(), which JMESPath does not have`;
  if (/(?<![=!<>])=(?!=)/.test(bare) && !/\blet\b/.test(bare))
    return "compares with =. Write ==, as in status == 'ABORT'";
  if (/[=!]=\s*(?:"|(?:true|false|null|[A-Z][A-Z_]+)\b)/.test(bare))
    return "compares with the name of a field. Write text in single quotes, as 'ABORT', and other values in backticks, as `false`";
  return undefined;
}

function parse(expression: string): Node {
  if (expression.length > LONGEST_EXPRESSION) throw new Error(`_select is over ${LONGEST_EXPRESSION} characters.`);
  try {
    return compile(expression.replace(LITERALS, (text, digits) => (digits ? `to_number('${digits}')` : text)));
  } catch (error) {
    throw new Error(`_select is not valid JMESPath. ${reasonOf(error)} An example: items[].{id: id, name: name}`);
  }
}

function reasonOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replace(/\.?$/, ".");
}

/** The library exports an instance of its interpreter, but not the class. */
const Interpreter = TreeInterpreter.constructor as new () => typeof TreeInterpreter;

/** The library's interpreter, changed to count its work, to read only own properties and to handle exact numbers. */
class BoundedInterpreter extends Interpreter {
  readonly #work = new Work();
  readonly #conditions = new Set<Node>();
  #variables = new Map<string, Json>();

  run(tree: Node, data: Json): Json {
    const result = (this.search(tree, data as JSONValue) ?? null) as Json;
    this.#work.weigh(result);
    return result;
  }

  override visit(node: Node, value: Parameters<Visit>[1]): ReturnType<Visit> {
    const result = this.#evaluate(node, value as Json);
    // The library lists an object's keys to learn whether it is truthy, so an object used as a condition costs that
    // much.
    if (isObject(result) && this.#conditions.has(node)) this.#work.skim(result);
    return result as JSONValue;
  }

  #evaluate(node: Node, value: Json): Json {
    this.#work.spend(1);
    switch (node.type) {
      case "Field":
        return isObject(value) ? (valueAt(value, [node.name]) ?? null) : null;
      case "Comparator":
        return this.#compare(node.name, this.#evaluate(node.left, value), this.#evaluate(node.right, value));
      case "Function":
        return this.#call(node, value);
      case "LetExpression":
        return this.#bind(node, value);
      case "Variable":
        if (!this.#variables.has(node.name)) throw new Error(`The variable $${node.name} is not defined.`);
        return this.#variables.get(node.name) ?? null;
      case "Flatten": {
        const list = this.#evaluate(node.child, value);
        if (!Array.isArray(list)) return null;
        for (const element of list) this.#work.spend(Array.isArray(element) ? element.length + 1 : 1);
        return list.flat();
      }
      case "ValueProjection": {
        const base = this.#evaluate(node.left, value);
        return isObject(base) ? this.#inherited({ ...node, left: literal(base) }, value) : null;
      }
      case "Arithmetic": {
        const [left, right] = [node.left, node.right].map((side) => literal(operand(this.#evaluate(side, value))));
        return this.#inherited({ ...node, left, right } as Node, value);
      }
      case "Slice":
        this.#work.spend(typeof value === "string" || Array.isArray(value) ? value.length : 0);
        return this.#inherited(node, value);
      default:
        return this.#inherited(node, value);
    }
  }

  #inherited(node: Node, value: Json): Json {
    if ("condition" in node) this.#conditions.add(node.condition);
    else if (node.type === "OrExpression" || node.type === "AndExpression") this.#conditions.add(node.left);
    else if (node.type === "NotExpression") this.#conditions.add(node.child);
    return (super.visit(node, value as JSONValue) ?? null) as Json;
  }

  #compare(operator: string, left: Json, right: Json): Json {
    if (operator === "EQ" || operator === "NE") return equal(left, right, this.#work) === (operator === "EQ");
    const sign = order(left, right, this.#work);
    if (sign === undefined) return null;
    return sign === 0 ? operator.endsWith("E") : sign > 0 === operator.startsWith("G");
  }

  #bind({ bindings, expression }: NodeOf<"LetExpression">, value: Json): Json {
    const outer = this.#variables;
    const bound = bindings.map(({ variable, reference }) => [variable, this.#evaluate(reference, value)] as const);
    this.#work.spend(outer.size);
    this.#variables = new Map([...outer, ...bound]);
    const result = this.#evaluate(expression, value);
    this.#variables = outer;
    return result;
  }

  #call({ name, children }: NodeOf<"Function">, value: Json): Json {
    if (!FUNCTIONS.has(name)) throw new Error(`There is no function ${name}().`);
    const args = children.map((child) => this.#evaluate(child, value));
    const reference = children.find((child) => child.type === "ExpressionReference") as { child: Node } | undefined;
    // The library would run any object that has an `expref` key, even one from the data.
    if (!reference && (name === "map" || name.endsWith("_by"))) throw new Error(`${name}() needs an &expression.`);
    const key = (element: Json): Json => (reference ? this.#evaluate(reference.child, element) : element);
    const call: Call = { name, args, key, work: this.#work };
    payFor(call);
    if (name === "map" && Array.isArray(args[1])) return args[1].map(key);
    const corrected = CORRECTED.get(name)?.(call);
    if (corrected !== undefined) return corrected;
    const plain = ARITHMETIC.has(name)
      ? args.map((arg) => (Array.isArray(arg) ? arg.map(operand) : operand(arg)))
      : args;
    if (name !== "contains" && plain.some(isExactNumber)) throw new Error(`${name}() cannot take so long a number.`);
    return (this.runtime.callFunction(name, plain as JSONValue[]) ?? null) as Json;
  }
}

function literal(value: Json): Node {
  return { type: "Literal", value: value as JSONValue };
}
