import { SettingsLog } from "../settings-log.ts";
import { Attempts } from "./attempts.ts";
import { ProfileRow } from "./profile.ts";
import { Quotas } from "./quotas.ts";
import { Records } from "./records.ts";

/** A tenant's tables. Some keep rows in memory, so a tenant that is erased needs a new set. */
export interface Tables {
  profile: ProfileRow;
  attempts: Attempts;
  quotas: Quotas;
  records: Records;
  events: SettingsLog;
}

export function tablesIn(sql: SqlStorage): Tables {
  return {
    profile: new ProfileRow(sql),
    attempts: new Attempts(sql),
    quotas: new Quotas(sql),
    records: new Records(sql),
    events: new SettingsLog(sql),
  };
}
