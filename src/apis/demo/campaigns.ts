import type { Account, Campaign } from "./account.ts";

const MOST_CAMPAIGNS = 100;
const PAGE_SIZE = 5;

/**
 * The fields that a create or an update may set. The gateway has already checked them against the OpenAPI description,
 * so only the account's own rules are left to check.
 */
export type Fields = Partial<Pick<Campaign, "name" | "channel" | "daily_budget" | "lifetime_budget">>;

export class DemoError extends Error {
  readonly status: number;
  readonly code: string;
  readonly errors?: { field: string; message: string }[];

  constructor(status: number, code: string, message: string, errors?: DemoError["errors"]) {
    super(message);
    this.status = status;
    this.code = code;
    this.errors = errors;
  }
}

const numberOf = (id: string): number => Number(/^cmp_(\d+)$/.exec(id)?.[1]);

export function list(account: Account, query: URLSearchParams): { campaigns: Campaign[]; next_cursor: string | null } {
  const after = numberOf(query.get("cursor") ?? "cmp_0");
  if (Number.isNaN(after)) throw new DemoError(400, "BAD_CURSOR", "The cursor must be the next_cursor of a page");
  const status = query.get("status");
  const rest = account.campaigns.filter((one) => numberOf(one.id) > after && (!status || one.status === status));
  const campaigns = rest.slice(0, Number(query.get("limit") ?? PAGE_SIZE));
  return { campaigns, next_cursor: rest.length > campaigns.length ? (campaigns.at(-1)?.id ?? null) : null };
}

export function find(account: Account, id: string | undefined): Campaign {
  const campaign = account.campaigns.find((one) => one.id === id);
  if (!campaign) throw new DemoError(404, "NOT_FOUND", "Campaign not found");
  return campaign;
}

export function create(account: Account, fields: Fields): Campaign {
  if (account.campaigns.length >= MOST_CAMPAIGNS) {
    throw new DemoError(409, "ACCOUNT_FULL", `An account holds at most ${MOST_CAMPAIGNS} campaigns`);
  }
  const id = `cmp_${++account.lastNumber}`;
  const blank = { name: "", channel: "search", daily_budget: 0, lifetime_budget: null, spent: 0 };
  account.campaigns.push({ id, status: "paused", ...blank });
  return update(account, id, fields);
}

export function update(account: Account, id: string | undefined, fields: Fields): Campaign {
  const campaign = Object.assign(find(account, id), fields);
  const errors = [];
  if (account.campaigns.some((other) => other !== campaign && other.name === campaign.name)) {
    errors.push({ field: "name", message: "is taken by another campaign" });
  }
  if (campaign.lifetime_budget !== null && campaign.lifetime_budget < campaign.daily_budget) {
    errors.push({ field: "lifetime_budget", message: "must be at least the daily budget" });
  }
  if (errors.length > 0) throw new DemoError(422, "INVALID_CAMPAIGN", "The campaign was not saved", errors);
  return campaign;
}

/**
 * Pauses or resumes a campaign. It refuses when the campaign already has that status, because the undo of such a call
 * would make a change that the call did not.
 */
export function setStatus(account: Account, id: string | undefined, status: Campaign["status"]): Campaign {
  const campaign = find(account, id);
  if (campaign.status === status) throw new DemoError(409, "WRONG_STATUS", `The campaign is already ${status}`);
  return Object.assign(campaign, { status });
}

export function remove(account: Account, id: string | undefined): void {
  account.campaigns.splice(account.campaigns.indexOf(find(account, id)), 1);
}

export function report({ id, spent }: Campaign): Record<string, string | number> {
  const clicks = Math.round(spent / (0.6 + (numberOf(id) % 5) / 4));
  return { campaign_id: id, spent, clicks, conversions: Math.round(clicks / (12 + (numberOf(id) % 7) * 5)) };
}
