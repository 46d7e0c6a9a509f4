import { LIST_TOOL, PLANTED_SECRET, READ_TOOL, REMOTE_TOOL, WITH_SECRET, WRITE_TOOL } from "./api.ts";
import type { Client } from "./client.ts";

/** Makes one call, and fails unless the reply is the right one for it. */
export type Call = (client: Client) => Promise<void>;

const actions = new Set<string>();
let serial = 0;

function expect(holds: boolean, what: string, reply: unknown): void {
  if (!holds) throw new Error(`Expected ${what}, but got ${JSON.stringify(reply).slice(0, 600)}`);
}

function expectRecord(text: string, id: string): void {
  const data = JSON.parse(text);
  expect(data.id === id && data.lines?.length === 12 && data.last === true, `all of record ${id}`, text);
}

async function callTool(client: Client, name: string, args: object): Promise<any> {
  const result = await client.ask("tools/call", { name, arguments: args });
  expect(!result.isError, "a success", result);
  return result;
}

async function callGuarded(client: Client, name: string, args: object): Promise<{ text: string; outcome: any }> {
  const result = await callTool(client, name.replaceAll("-", "_"), args);
  const { text } = result.content[0];
  expect(!text.includes(PLANTED_SECRET), "the secret to be masked", text);
  return { text, outcome: result._meta["toolweir/outcome"] };
}

export const proxiedRead: Call = async (client) => {
  const id = `r${++serial}`;
  expectRecord(await client.get(`/records0/${id}?view=full`), id);
};

export const peerRead: Call = async (client) => {
  const id = `r${++serial}`;
  expectRecord((await callTool(client, READ_TOOL, { id, view: "full" })).content[0].text, id);
};

export const read: Call = async (client) => {
  const id = `r${++serial}`;
  expectRecord((await callGuarded(client, READ_TOOL, { id, view: "full" })).text, id);
};

export const remoteRead: Call = async (client) => {
  const id = `r${++serial}`;
  expectRecord((await callGuarded(client, REMOTE_TOOL, { id })).text, id);
};

export const readingScript: Call = async (client) => {
  const id = `r${++serial}`;
  const code = `return tools.${READ_TOOL.replaceAll("-", "_")}({ id: "${id}", view: "full" });`;
  expectRecord((await callGuarded(client, "toolweir_run", { code })).text, id);
};

async function refund(client: Client, reason: string, reference = `w${++serial}`, key?: string): Promise<void> {
  const args = { body: { amount: 12.5, reference, reason }, _idempotency_key: key };
  const { text, outcome } = await callGuarded(client, WRITE_TOOL, args);
  expectRecord(text, reference);
  expect(text.includes("****") === (reason === WITH_SECRET), "a mask only where there was a secret", text);
  const isNew = outcome.status === "ok" && outcome.action && !outcome.repeat && !actions.has(outcome.action);
  expect(isNew, "a newly recorded action", outcome);
  actions.add(outcome.action);
}

export const write: Call = (client) => refund(client, "Late");
export const secretWrite: Call = (client) => refund(client, WITH_SECRET);
export const scriptedWrite: Call = writingScript(1);
export const WRITES = [write, secretWrite, scriptedWrite];

/** One write, sent again on purpose. After `most` of them it changes, and so has no twins again. */
export function twinWrite(most: number): Call {
  let count = 0;
  return (client) => refund(client, `Late ${Math.floor(count++ / most)}`, "twin", `k${++serial}`);
}

/** A script that makes `count` writes. */
export function writingScript(count: number): Call {
  return async (client) => {
    const code = `for (let n = 0; n < ${count}; n++)
      await tools.${WRITE_TOOL.replaceAll("-", "_")}({ body: { amount: 12.5, reference: "s${++serial}-" + n } });`;
    const { outcome } = await callGuarded(client, "toolweir_run", { code });
    expect(outcome.status === "ok" && outcome.run && !outcome.repeat, "a newly recorded run", outcome);
  };
}

/** The list holds records, or else 64-bit ids. */
export function largeRead(kb: number, of: "r" | "ids" = "r"): Call {
  return async (client) => {
    const id = `${of}${++serial}`;
    const { text } = await callGuarded(client, LIST_TOOL, { id, kb });
    expect(JSON.parse(text)[0]?.id === id, `a list that starts with ${id}`, text);
  };
}
