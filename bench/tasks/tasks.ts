// Ten tasks, written by a model. Each has one program, which is the script and also drives the other two surfaces.

import { deepStrictEqual } from "node:assert";
import {
  errorOf,
  ISSUES,
  isBug,
  isFixed,
  isInFirstMilestone,
  isOverdue,
  linksOldWiki,
  numbers,
  type Repository,
} from "./repository.ts";

export interface Task {
  name: string;
  /** How many records it changes, or reads if it changes none. */
  records: number;
  /** By tool: the query that must find it. */
  searches: Record<string, string>;
  /** The tools whose replies it reads, or whose line in a search hides an argument that it needs. */
  lookups: string[];
  /** `AT` stands for the owner and the repository. */
  code: string;
  /** By tool: the least of its reply that a model would need. Any other tool's is cut down to an id. */
  selects?: Record<string, string>;
  check(repository: Repository, result: any): Promise<void>;
}

const LIST_ISSUES = { list_issues: "list a repository's issues" };
const EDIT_ISSUE = { edit_issue: "edit an issue" };
const LIST_COMMENTS = { get_repo_comments: "list all comments in a repository" };

/** Reads every page into `all`, as a model would write it. */
const paged = (tool: string, filter = "") => `const at = AT, all = [];
for (let page = 1; all.length === 50 * (page - 1); page++) all.push(...await tools.${tool}({ ...at, ${filter}limit: 50, page }));`;

async function expectIssues({ all }: Repository, test: (issue: any) => boolean, expected: number[]): Promise<void> {
  const found = (await all("/issues?state=all")).filter(test).map(({ number }) => number);
  deepStrictEqual(
    found.sort((a, b) => a - b),
    expected,
  );
}

export const TASKS: Task[] = [
  {
    name: "Label every overdue issue as stale",
    records: numbers(isOverdue).length,
    searches: { ...LIST_ISSUES, add_issue_label: "add a label to an issue" },
    lookups: ["list_issues"],
    code: `${paged("list_issues")}
const stale = all.filter((i) => new Date(i.due_date) < new Date());
for (const i of stale) await tools.add_issue_label({ ...at, index: i.number, body: { labels: ["stale"] } });
return stale.length;`,
    selects: { list_issues: "[].[number, due_date]", add_issue_label: "length(@)" },
    check: (repository) =>
      expectIssues(repository, ({ labels }) => labels.some(({ name }: any) => name === "stale"), numbers(isOverdue)),
  },
  {
    name: "Count the error codes that issues mention",
    records: ISSUES,
    searches: LIST_ISSUES,
    lookups: ["list_issues"],
    code: `${paged("list_issues")}
const counts = {};
for (const i of all) for (const code of i.body.match(/E\\d+/g) ?? []) counts[code] = (counts[code] ?? 0) + 1;
return counts;`,
    selects: { list_issues: "[].body" },
    async check(_repository, result) {
      const groups = Object.entries(
        Object.groupBy(
          numbers(() => true),
          errorOf,
        ),
      );
      deepStrictEqual(result, Object.fromEntries(groups.map(([code, group]) => [code, group!.length])));
    },
  },
  {
    name: "Replace the old wiki's address in issues",
    records: numbers(linksOldWiki).length,
    searches: { ...LIST_ISSUES, ...EDIT_ISSUE },
    lookups: ["list_issues"],
    code: `${paged("list_issues")}
const old = all.filter((i) => i.body?.includes("wiki.old.example"));
for (const i of old) await tools.edit_issue({ ...at, index: i.number, body: { body: i.body.replaceAll("wiki.old.example", "wiki.example") } });
return old.length;`,
    selects: { list_issues: "[?contains(body, 'wiki.old.example')].[number, body]" },
    check: (repository) =>
      expectIssues(repository, ({ body }) => body.includes("//wiki.example/"), numbers(linksOldWiki)),
  },
  {
    name: "Copy the bug reports to another repository",
    records: numbers(isBug).length,
    searches: { ...LIST_ISSUES, create_issue: "create an issue" },
    lookups: ["list_issues"],
    code: `${paged("list_issues", 'labels: "bug", ')}
for (const { title, body } of all) await tools.create_issue({ ...at, repo: at.repo + "-bugs", body: { title, body } });
return all.length;`,
    selects: { list_issues: "[].[title, body]" },
    async check({ all, name }) {
      const texts = (issues: any[]) => issues.map(({ title, body }) => title + body).sort();
      const copies = texts(await all("/issues", `${name}-bugs`));
      deepStrictEqual([copies.length, copies], [numbers(isBug).length, texts(await all("/issues?labels=bug"))]);
    },
  },
  {
    name: "Move a milestone's issues to the next",
    records: numbers(isInFirstMilestone).length,
    searches: { ...LIST_ISSUES, ...EDIT_ISSUE, get_milestones_list: "list milestones" },
    lookups: ["list_issues", "edit_issue"],
    code: `${paged("list_issues", 'milestones: "1.0", ')}
const [next] = await tools.get_milestones_list({ ...at, name: "1.1" });
for (const i of all) await tools.edit_issue({ ...at, index: i.number, body: { milestone: next.id } });
return all.length;`,
    selects: { list_issues: "[].number", get_milestones_list: "[].id" },
    check: (repository) =>
      expectIssues(repository, ({ milestone }) => milestone?.title === "1.1", numbers(isInFirstMilestone)),
  },
  {
    name: "Close the issues that a comment calls fixed",
    records: numbers(isFixed).length,
    searches: { ...LIST_COMMENTS, ...EDIT_ISSUE },
    lookups: ["get_repo_comments", "edit_issue"],
    code: `${paged("get_repo_comments")}
const fixed = all.filter((c) => c.body.startsWith("Fixed"));
for (const c of fixed) await tools.edit_issue({ ...at, index: +c.issue_url.split("/").pop(), body: { state: "closed" } });
return fixed.length;`,
    selects: { get_repo_comments: "[?starts_with(body, 'Fixed')].issue_url" },
    check: (repository) => expectIssues(repository, ({ state }) => state === "closed", numbers(isFixed)),
  },
  {
    name: "Delete the bot's comments, with confirmation",
    records: ISSUES - numbers(isFixed).length,
    searches: { ...LIST_COMMENTS, delete_issue_comment: "delete a comment" },
    lookups: ["get_repo_comments"],
    code: `${paged("get_repo_comments")}
const bots = all.filter((c) => c.body.startsWith("[bot]"));
for (const { id } of bots) await tools.delete_issue_comment({ ...at, id });
return bots.length;`,
    selects: { get_repo_comments: "[?starts_with(body, '[bot]')].id" },
    async check({ all }) {
      const left = (await all("/issues/comments")).map(({ body }) => body);
      deepStrictEqual(
        left,
        numbers(isFixed).map((number) => `Fixed in build ${number}.`),
      );
    },
  },
  {
    name: "Make three labels",
    records: 3,
    searches: { create_issue_label: "create a label" },
    lookups: [],
    code: `for (const name of ["p1", "p2", "p3"]) await tools.create_issue_label({ ...AT, body: { name, color: "#0055aa" } });`,
    async check({ all }) {
      deepStrictEqual((await all("/labels")).map(({ name }) => name).sort(), ["bug", "p1", "p2", "p3", "stale"]);
    },
  },
  {
    name: "Make a milestone, and open an issue in it",
    records: 2,
    searches: { create_issue_milestone: "create a milestone", create_issue: "create an issue" },
    lookups: ["create_issue"],
    code: `const at = AT, { id } = await tools.create_issue_milestone({ ...at, body: { title: "2.0" } });
await tools.create_issue({ ...at, body: { title: "Plan 2.0", milestone: id } });`,
    selects: { create_issue_milestone: "{id: id}" },
    check: (repository) => expectIssues(repository, ({ milestone }) => milestone?.title === "2.0", [ISSUES + 1]),
  },
  {
    name: "Reopen one issue",
    records: 1,
    searches: EDIT_ISSUE,
    lookups: ["edit_issue"],
    code: `await tools.edit_issue({ ...AT, index: 2, body: { state: "open" } });`,
    check: async ({ ask }) => deepStrictEqual((await ask("GET", "/issues/2")).state, "open"),
  },
];
