import { RUN_TOOL } from "../../core/own-names.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { enforcedOn } from "../../strategy/judge.ts";
import type { HistoryEntry } from "../history.ts";
import { recaller } from "./recall.ts";
import { strategiesInForce } from "./strategies.ts";

/** The rules that say which tools and records a key has, as against how much it may do with them. */
const CONFINING = ["allowed_operations", "blocked_operations", "allowed", "blocked"];

/**
 * Gives a test of whether the caller may see an entry of the history. Another key's entry is shown only where this key's
 * own rules would surely have allowed the same call, or the history would be a way to read past them.
 */
export async function boundsOf(scope: ConnectorAccess): Promise<(entry: HistoryEntry) => boolean> {
  const own = (await strategiesInForce(scope)).find(({ whose }) => whose === "key");
  const rules = own?.rules.filter(({ key, watch }) => CONFINING.includes(key) && !watch) ?? [];
  if (!own || rules.length === 0) return () => true;
  const recall = await recaller(scope, []);
  return (entry) => {
    if (entry.by?.key === scope.caller.id) return true;
    // A script's entry may quote whatever the script read.
    if (entry.tool === RUN_TOOL) return false;
    const { subject, lacksFor } = recall(entry);
    return !rules.some(lacksFor) && enforcedOn(subject, [{ ...own, rules }]).length === 0;
  };
}
