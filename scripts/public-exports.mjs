import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ENTRY_POINTS = ["src/index.ts", "src/worker.ts", "src/apis/*/index.ts"];

/** An export statement, with the doc comment directly above it if it has one. */
const EXPORT = /^(\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n)?export ((?:type )?\{[^}]*\}.*|.*)/gm;
const DECLARATION = /^(?:async |abstract )?(?:function\*?|class|interface|type|const) (\w+)/;
const RE_EXPORT = /^(?:type )?\{([^}]*)\} from "(\.[^"]+)"/;
/** `export default demo;` is a second name for something that is checked under its first. */
const DEFAULT_ALIAS = /^default \w+;/;
const EXAMPLE = /@example\b[\s\S]*```ts\n/;

/** One line for each thing that the package exports without an `@example`. */
export function exportsWithoutExample() {
  return globSync(ENTRY_POINTS).flatMap((file) =>
    exportsOf(file)
      .filter((entry) => !hasExample(entry))
      .map(({ name }) => `${file}: ${name} has no @example with a \`\`\`ts block.`),
  );
}

/** The example may be on the declaration, or on a statement that re-exports that one name. */
function hasExample({ comment, origin }) {
  if (EXAMPLE.test(comment)) return true;
  return (
    origin !== undefined && exportsOf(origin.file).some((entry) => entry.name === origin.name && hasExample(entry))
  );
}

function exportsOf(file) {
  return [...readFileSync(file, "utf8").matchAll(EXPORT)].flatMap(([, comment = "", statement]) => {
    if (DEFAULT_ALIAS.test(statement)) return [];
    const [, list, from] = RE_EXPORT.exec(statement) ?? [];
    // A form that is not understood here, such as `export *`, is reported under its own text.
    if (list === undefined) return [{ name: DECLARATION.exec(statement)?.[1] ?? `export ${statement}`, comment }];
    const names = [...list.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g)];
    return names.map(([, name, alias = name]) => ({
      name: alias,
      comment: names.length === 1 ? comment : "",
      origin: { file: join(dirname(file), from), name },
    }));
  });
}
