// The ways that a cell can end, for rows and exemptions to share.

import { expect } from "vitest";
import type { Cell, Ending } from "./cell.ts";

/** The caller is refused in the guard's own words, so that a refusal for another reason does not pass. */
export function refused(code: string, words: string | RegExp) {
  return (ending: Ending): void => {
    const { answer } = ending;
    wasNotSent(ending);
    expect(answer.text).toMatch(words);
    expect(answer.isError).toBe(true);
    if (answer.code !== null) expect(answer.code).toBe(code);
  };
}

export function wasNotSent({ sent }: Ending): void {
  expect(sent.map(({ method, url, text }) => `${method} ${url} ${text}`)).toEqual([]);
}

/** The guarded request reached the upstream once, and the caller was told that all went well. */
export function wentThrough({ answer, route, sent }: Ending): void {
  expect(answer.isError, answer.text).toBe(false);
  expect(sent.map(({ method, json }) => json.method ?? method)).toEqual([route.arrivesAs]);
}

/** The `body` argument as the upstream got it. */
export function bodySent(ending: Ending): object {
  wentThrough(ending);
  const { json } = ending.sent[0]!;
  return ending.route.connector === "rest" ? json : json.params.arguments.body;
}

/** Every attempt on record for the guarded tool, newest first. */
export async function historyOf({ worker, account, route }: Cell): Promise<any[]> {
  const headers = { authorization: `Bearer ${account.key}` };
  const response = await fetch(`${worker.url}/api/v1/history?attempts=true`, { headers });
  expect(response.status).toBe(200);
  const lines = (await response.text()).split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line)).filter(({ tool }) => tool === route.tool);
}
