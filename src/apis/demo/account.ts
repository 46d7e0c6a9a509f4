import type { Store } from "../../index.ts";

export type Campaign = {
  id: string;
  name: string;
  channel: string;
  status: "active" | "paused";
  daily_budget: number;
  lifetime_budget: number | null;
  spent: number;
};

/** The demo data that belongs to one API key. `secret` is the webhook secret, absent until it is first rotated. */
export type Account = { campaigns: Campaign[]; lastNumber: number; secret?: string };

const STORED_AS = "account";

const SAMPLES: [name: string, channel: string, status: Campaign["status"], daily: number, spent: number][] = [
  ["Brand search", "search", "active", 120, 3480],
  ["Competitor terms", "search", "active", 80, 1910.5],
  ["Spring sale", "social", "paused", 200, 5200],
  ["Cart reminders", "social", "active", 45, 866.25],
  ["Product tour", "video", "active", 150, 2740],
  ["Newsletter sign-ups", "social", "paused", 25, 310],
  ["Customer stories", "video", "paused", 60, 0],
];

function sampleAccount(): Account {
  const campaigns = SAMPLES.map(([name, channel, status, daily_budget, spent], index) => ({
    id: `cmp_${index + 1}`,
    name,
    channel,
    status,
    daily_budget,
    lifetime_budget: 10_000,
    spent,
  }));
  return { campaigns, lastNumber: campaigns.length };
}

/** A key that has never written gets the sample account, so that reading stores nothing. */
export async function readAccount(store: Store): Promise<Account> {
  return ((await store.get(STORED_AS)) as Account | undefined) ?? sampleAccount();
}

/** Applies `edit` atomically and gives what it returned. If it throws, nothing changes. */
export async function editAccount<Result>(store: Store, edit: (account: Account) => Result): Promise<Result> {
  let result!: Result;
  await store.update(STORED_AS, (stored) => {
    const account = (structuredClone(stored) as Account | undefined) ?? sampleAccount();
    result = edit(account);
    return account;
  });
  return result;
}
