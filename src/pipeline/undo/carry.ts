// An undo by PUT sends the whole record, so it must send along, unchanged, whatever it does not restore.

import { isObject, type JsonObject, sameJson } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { seqOf } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { bodyFieldsOf, isRestorable, isSignOf, isStamp, marksEdits, replacesAll, unshownSecrets } from "./fields.ts";
import type { UndoPlan } from "./plan.ts";
import { isHidden, type Reading } from "./reading.ts";

export interface Carried {
  /** The fields to send as they are now. */
  fields: string[];
  /** Those that may have been set since the write, and that cannot be sent along. The undo would erase them. */
  atRisk: string[];
}

export async function carriedBy(plan: UndoPlan, now: Reading): Promise<Carried> {
  const { tool, undo } = plan;
  const { carry = [], untouched, sent, reversal } = undo;
  const listed = carry.filter((field) => !isHidden(now, field) && isRestorable(tool, now, field));
  // A nested object is sent with what others have put in it, which must then be fit to send.
  const nested = Object.keys(reversal.change?.before ?? {}).filter((field) => isObject(now.clear[field]));
  const atRisk = sent ? nested.filter((field) => !isRestorable(tool, now, field)) : [];
  // Only a derived undo has `sent`. What a capture function's PUT sends is for that function to say.
  if (!sent || !replacesAll(tool)) return { fields: listed, atRisk };

  const body = bodyFieldsOf(tool);
  const restored = { ...reversal.change?.before, ...reversal.change?.after };
  const isNew = (field: string): boolean =>
    untouched ? !sameJson(valueAt(untouched, [field]), now.clear[field]) : body.takes(field);
  const carried: Carried = { fields: listed, atRisk };
  for (const [field, value] of Object.entries(now.clear)) {
    const isTheirs = body.takes(field)
      ? !body.isMap && isStamp(field)
      : marksEdits(field) || body.readOnly.includes(field);
    if (isTheirs || listed.includes(field) || Object.hasOwn(restored, field)) continue;
    // A field that is as the write left it has been left out of a PUT once already, and was kept.
    if (!isNew(field)) continue;
    if (isRestorable(tool, now, field)) carried.fields.push(field);
    else if (value !== null && body.takes(field)) carried.atRisk.push(field);
  }
  carried.atRisk.push(...(await unseenEdits(plan, now, restored)));
  return carried;
}

/** A secret that no read shows may have been set since, if anything shows that the record has been written to. */
async function unseenEdits(
  { scope, tool, undo, action }: UndoPlan,
  now: Reading,
  restored: JsonObject,
): Promise<string[]> {
  const unseen = unshownSecrets(scope, tool, now).filter((field) => !Object.hasOwn(restored, field));
  if (unseen.length === 0) return [];
  const { untouched } = undo;
  const isSign = (field: string): boolean => marksEdits(field) || unseen.some((secret) => isSignOf(secret, field));
  const hasMoved = (field: string): boolean =>
    !Object.hasOwn(restored, field) && !sameJson(valueAt(untouched, [field]), now.clear[field]);
  if (untouched && Object.keys(now.clear).some((field) => isSign(field) && hasMoved(field))) return unseen;
  const later = await tenantOf(scope).overlapping(action, { newest: seqOf(action), open: [] });
  const mentions = later.map((write) => foldName(JSON.stringify([write.request, write.arguments])));
  return unseen.filter((secret) => mentions.some((text) => text.includes(foldName(secret))));
}
