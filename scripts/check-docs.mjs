// Type-checks every ```ts block of the README, docs/ and the doc comments in src/, each as a module of its own.
// It also fails when a public export has no example.
import { spawnSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { exportsWithoutExample } from "./public-exports.mjs";

const DIR = ".cache/doc-samples";
rmSync(DIR, { recursive: true, force: true });
mkdirSync(DIR, { recursive: true });

const pages = [];
for (const page of globSync(["*.md", "docs/**/*.md", "src/**/*.ts"])) {
  const source = readFileSync(page, "utf8");
  const text = page.endsWith(".ts") ? docComments(source) : source;
  for (const { 1: code, index } of text.matchAll(/^ *```(?:ts|typescript)\b.*\n([\s\S]*?)^ *```/gm)) {
    // Padded to its place in the page, so that an error gives the page's line number.
    const padding = "\n".repeat(text.slice(0, index).split("\n").length);
    writeFileSync(`${DIR}/${pages.length}.ts`, padding + code);
    pages.push(page);
  }
}

const tsconfig = {
  extends: "../../tsconfig.json",
  compilerOptions: {
    noUnusedLocals: false,
    noUnusedParameters: false,
    moduleDetection: "force",
    // Lets a sample import "../toolweir.config.ts", as a file in a project's src/ does.
    rootDirs: ["..", "../.."],
  },
  include: ["*.ts", "../../src/**/*.d.ts"],
};
writeFileSync(`${DIR}/tsconfig.json`, JSON.stringify(tsconfig));
writeFileSync(`${DIR}/package.json`, '{ "type": "module" }');
const { status, stdout } = spawnSync(`npx --no -- tsc -p ${DIR} --pretty false`, { shell: true, encoding: "utf8" });
process.stdout.write(stdout.replace(/^\S*doc-samples\/(\d+)\.ts/gm, (_, sample) => pages[sample]));
const missing = exportsWithoutExample();
for (const line of missing) console.log(line);
if (status !== 0 || missing.length > 0) process.exit(1);
console.log(`${pages.length} samples type-check.`);

/** The text of a source file's doc comments, with every other line blank so that line numbers stay the same. */
function docComments(source) {
  return source.replace(/^(?: +\* ?(.*)|.*)$/gm, "$1");
}
