// The repository that the tasks work on, made and checked through Gitea's own API.

import type { Gitea } from "../../test/e2e/gitea-server.ts";

export const ISSUES = 120;
export const numbers = (test: (number: number) => boolean): number[] =>
  Array.from({ length: ISSUES }, (_, index) => index + 1).filter(test);

export const isOverdue = (number: number) => number % 3 !== 0;
export const isBug = (number: number) => number % 5 === 0;
export const linksOldWiki = (number: number) => number % 4 === 1;
export const isFixed = (number: number) => number % 2 === 0;
export const isInFirstMilestone = (number: number) => number % 4 !== 0;
export const errorOf = (number: number) => `E${100 + ((number * number) % 7)}`;

const PARTS = ["checkout", "search", "invoice export", "sign-in", "stock report", "address book"];

function bodyOf(number: number): string {
  const part = PARTS[number % PARTS.length];
  const link = `https://${linksOldWiki(number) ? "wiki.old.example" : "docs.example"}/${number}`;
  return `## What happened

The ${part} page stops with ${errorOf(number)} after about ${number} seconds, and the form loses what was typed.

## Steps

1. Open the ${part} page with an account that has several hundred orders.
2. Change the filter twice, and submit.

I expected the page to keep my input and say what went wrong. The set-up is described at ${link}.`;
}

export interface Repository {
  name: string;
  /** Calls Gitea itself, under this repository's path, or under another's. */
  ask(method: string, path: string, body?: object, repo?: string): Promise<any>;
  /** Every page of a list. */
  all(path: string, repo?: string): Promise<any[]>;
}

export async function seed(gitea: Gitea, name: string): Promise<Repository> {
  const [user] = gitea.users;
  const send = async (method: string, path: string, body?: object) => {
    const response = await gitea.direct(user, method, path, body);
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return response.json();
  };
  const ask: Repository["ask"] = (method, path, body, repo = name) =>
    send(method, `/repos/${user.name}/${repo}${path}`, body);
  const all: Repository["all"] = async (path, repo) => {
    const items = [];
    for (let page = 1; items.length === 50 * (page - 1) && page < 20; page++)
      items.push(
        ...((await ask(
          "GET",
          `${path}${path.includes("?") ? "&" : "?"}limit=50&page=${page}`,
          undefined,
          repo,
        )) as any[]),
      );
    return items;
  };

  for (const repo of [name, `${name}-bugs`]) await send("POST", "/user/repos", { name: repo });
  const bug = await ask("POST", "/labels", { name: "bug", color: "#cc0000" });
  await ask("POST", "/labels", { name: "stale", color: "#999999" });
  const first = await ask("POST", "/milestones", { title: "1.0" });
  await ask("POST", "/milestones", { title: "1.1" });
  for (const number of numbers(() => true)) {
    await ask("POST", "/issues", {
      title: `The ${PARTS[number % PARTS.length]} page fails, case ${number}`,
      body: bodyOf(number),
      due_date: isOverdue(number) ? "2020-01-01T00:00:00Z" : "2099-01-01T00:00:00Z",
      labels: isBug(number) ? [bug.id] : [],
      milestone: isInFirstMilestone(number) ? first.id : undefined,
    });
    const body = isFixed(number) ? `Fixed in build ${number}.` : `[bot] Nobody has looked at this for ${number} days.`;
    await ask("POST", `/issues/${number}/comments`, { body });
  }
  return { name, ask, all };
}
