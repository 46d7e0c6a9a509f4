// Fails where src/ lets JavaScript turn a JSON value into text or a number. The compiler allows that, but it throws
// for a number too long for a double, and for an object with a key named toString. Use `toText` instead.
import { relative, resolve } from "node:path";
import { isBinaryExpression, isCallExpression, isPropertyAccessExpression, isTemplateSpan } from "typescript/ast/is";
import { API } from "typescript/sync";

const COERCES = /^(?:String|Number|encodeURIComponent)$/;

/** The part of an expression that it coerces, if any. */
function coerced(node) {
  if (isTemplateSpan(node)) return node.expression;
  if (isBinaryExpression(node)) return node.operatorToken.getText().startsWith("+") ? node.right : undefined;
  if (!isCallExpression(node)) return undefined;
  const { expression: callee, arguments: given } = node;
  if (COERCES.test(callee.getText())) return given[0];
  if (!isPropertyAccessExpression(callee)) return undefined;
  return callee.name.text === "join" || COERCES.test(given[0]?.getText()) ? callee.expression : undefined;
}

const api = new API({ cwd: process.cwd() });
const [{ program, checker }] = api.createSnapshot({ openProjects: [resolve("tsconfig.json")] }).getProjects();
for (const name of program.getSourceFileNames().filter((each) => relative("", each).startsWith("src"))) {
  const file = program.getSourceFile(name);
  const visit = (node) => {
    const value = coerced(node);
    if (value && /\b(?:Json|JsonObject|ExactNumber)\b/.test(checker.typeToString(checker.getTypeAtLocation(value)))) {
      const line = file.text.slice(0, value.getStart()).split("\n").length;
      console.error(`${relative("", name)}:${line}: ${value.getText()} may be any JSON value. Pass it through toText.`);
      process.exitCode = 1;
    }
    node.forEachChild(visit);
  };
  visit(file);
}
api.close();
