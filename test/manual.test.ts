import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const PAGES = globSync(["README.md", "docs/*.md"], { cwd: ROOT });

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const prose = (page: string) => read(page).replace(/^ *```[\s\S]*?^ *```/gm, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  const slug = (title: string) => title.replace(/[^\p{L}\p{N}_ -]/gu, "").replaceAll(" ", "-");
  return [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) => slug(title!.toLowerCase()));
}

function linksOf(page: string): { link: string; file: string; anchor?: string }[] {
  return [...prose(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => {
    const [path, anchor] = link!.split("#");
    return { link: link!, file: path ? join(dirname(page), path) : page, anchor };
  });
}

test("every relative link and anchor in the manual resolves", () => {
  const broken = PAGES.flatMap((page) =>
    linksOf(page)
      .filter(({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)))
      .map(({ link }) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const linked = new Set(linksOf("README.md").map(({ file }) => file));
  expect(PAGES.filter((page) => !linked.has(page))).toEqual(["README.md"]);
});

test("each promise on the security page cites tests, and each of them exists", () => {
  const section = /^## What is promised\n([\s\S]*?)^## /m.exec(prose("docs/security.md"))![1]!;
  const promises = section.split(/^### /m).slice(1);
  expect(promises).toHaveLength(5);
  for (const promise of promises) {
    const citations = promise.match(/^- .*/gm) ?? [];
    expect(citations, promise).not.toEqual([]);
    for (const citation of citations) {
      const source = read(/\(\.\.\/(test\/\S+\.test\.ts)\)/.exec(citation)![1]!);
      // A title is a call's first argument, and a function or options follow it.
      const titles = [...source.matchAll(/\(\s*"((?:[^"\\]|\\.)*)",\s*(?:async|\(|\{)/g)].map(([, title]) => title);
      const cited = [...citation.matchAll(/“(.*?)”/g)].map(([, name]) => name);
      expect(cited, citation).not.toEqual([]);
      for (const name of cited) expect(titles, citation).toContain(name);
    }
  }
});
