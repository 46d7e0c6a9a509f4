import { hasModel, type ModuleSummary } from "./module-summary.ts";

/** Something about a module that needs attention, and what to do about it. */
interface Concern {
  /** Completes "Module M1 …". */
  problem: string;
  action: string;
}

export const WARNING_DAYS = 30;
export const CRITICAL_DAYS = 7;
const NEARLY_USED_UP = 0.9;

const BUY = "with netlicensing_create_license, or send a shop link from netlicensing_create_shop_token.";

export function concernsOf(row: ModuleSummary): Concern[] {
  const specific = [expiry(row), quota(row), seats(row), features(row)].filter((concern) => concern !== undefined);
  if (row.valid === false) return [invalidity(row, specific[0]), ...specific];
  if (specific.length > 0 || (row.warning_level ?? "GREEN") === "GREEN") return specific;
  return [{ problem: `is at warning level ${row.warning_level}`, action: review(row) }];
}

export function sentenceOf({ module_number }: ModuleSummary, concerns: Concern[]): string {
  return `Module ${module_number} ${concerns.map(({ problem }) => problem).join(" and ") || "is valid"}.`;
}

export function actionsOf(concerns: Concern[]): string[] {
  return [...new Set(concerns.map(({ action }) => action))];
}

function expiry(row: ModuleSummary): Concern | undefined {
  const { module_number, expires_in_days: days } = row;
  if (days === undefined || days > WARNING_DAYS) return undefined;
  const when = days === 0 ? "within a day" : `in ${days} ${days === 1 ? "day" : "days"}`;
  return {
    problem: days < 0 ? `expired on ${row.expires_at}` : `expires ${when}`,
    action: hasModel(row, "tryandbuy") ? convertTrial(row) : `Renew ${module_number} ${BUY}`,
  };
}

function quota({ module_number, quota_pct = 0, quota_remaining = 1 }: ModuleSummary): Concern | undefined {
  if (quota_pct < NEARLY_USED_UP && quota_remaining > 0) return undefined;
  return {
    problem: quota_remaining > 0 ? `has used ${Math.round(quota_pct * 100)}% of its quota` : "has no quota left",
    action: `Top up ${module_number} ${BUY}`,
  };
}

function seats({ module_number, max_sessions, active_sessions }: ModuleSummary): Concern | undefined {
  if (max_sessions === undefined || active_sessions === undefined || active_sessions < max_sessions) return undefined;
  return {
    problem: `has all ${max_sessions} floating seats in use`,
    action: `Free a seat in ${module_number} with netlicensing_validate_licensee and the action checkIn.`,
  };
}

function features(row: ModuleSummary): Concern | undefined {
  return row.invalid_features && { problem: `fails for ${row.invalid_features.join(", ")}`, action: review(row) };
}

function invalidity(row: ModuleSummary, cause: Concern | undefined): Concern {
  const problem = "is not valid";
  if (hasModel(row, "tryandbuy")) return { problem, action: convertTrial(row) };
  if (cause) return { problem, action: cause.action };
  if (hasModel(row, "subscription")) return { problem, action: `Renew ${row.module_number} ${BUY}` };
  if (!hasModel(row, "nodelocked")) return { problem, action: review(row) };
  return {
    problem: row.node_matched === false ? `${problem} on this device` : problem,
    action: `Check the device's node_secret. To reset its binding in ${row.module_number}, deactivate the bound license with netlicensing_update_license and issue another.`,
  };
}

function convertTrial({ module_number }: ModuleSummary): string {
  return `Convert the trial of ${module_number} to a full license ${BUY}`;
}

function review({ module_number }: ModuleSummary): string {
  return `Review the licenses for ${module_number} with netlicensing_list_licenses.`;
}
