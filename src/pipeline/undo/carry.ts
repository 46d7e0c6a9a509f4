// An undo by PUT sends the whole record, so it must send along, unchanged, whatever it does not restore.

import { redactorFor } from "../../connectors/redactor.ts";
import { sameJson } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { seqOf } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { replacesAll } from "./derive.ts";
import { bodyFieldsOf, isRestorable, isStamp, marksEdits } from "./fields.ts";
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
  // Only a derived undo has `sent`. What a capture function's PUT sends is for that function to say.
  if (!sent || !replacesAll(tool)) return { fields: listed, atRisk: [] };

  const body = bodyFieldsOf(tool);
  const isNew = (field: string): boolean =>
    untouched ? !sameJson(valueAt(untouched, [field]), now.clear[field]) : body.takes(field);
  const carried: Carried = { fields: listed, atRisk: [] };
  for (const [field, value] of Object.entries(now.clear)) {
    const isTheirs = body.takes(field)
      ? !body.isMap && isStamp(field)
      : marksEdits(field) || body.readOnly.includes(field);
    if (isTheirs || listed.includes(field) || Object.hasOwn(reversal.change?.before ?? {}, field)) continue;
    const canSend = isRestorable(tool, now, field);
    if (canSend && body.takes(field) && !isHidden(now, field)) carried.fields.push(field);
    // A field that is as the write left it has been left out of a PUT once already, and was kept.
    else if (value === null || !isNew(field)) continue;
    else if (canSend) carried.fields.push(field);
    else if (body.takes(field)) carried.atRisk.push(field);
  }
  carried.atRisk.push(...(await unseenEdits(plan, now)));
  return carried;
}

/** A secret that no read shows may have been set since, if anything shows that the record has been written to. */
async function unseenEdits({ scope, tool, undo, action }: UndoPlan, now: Reading): Promise<string[]> {
  const { writable, writeOnly } = bodyFieldsOf(tool);
  const redactor = redactorFor(scope, tool.connector);
  const isSecret = (field: string): boolean =>
    writeOnly.includes(field) || Boolean(tool.detail.secretFields?.includes(field) || redactor.treatment(field));
  const unseen = writable.filter(
    (field) =>
      isSecret(field) && !Object.hasOwn(now.clear, field) && !Object.hasOwn(undo.reversal.change?.before ?? {}, field),
  );
  if (unseen.length === 0) return [];
  const { untouched } = undo;
  // Such as `updated_at`, or `has_password` for `password`.
  const isSign = (field: string): boolean =>
    marksEdits(field) || unseen.some((secret) => foldName(field).includes(foldName(secret)));
  const hasMoved = (field: string): boolean =>
    !writable.includes(field) || marksEdits(field) ? !sameJson(valueAt(untouched, [field]), now.clear[field]) : false;
  if (untouched && Object.keys(now.clear).some((field) => isSign(field) && hasMoved(field))) return unseen;
  const later = await tenantOf(scope).overlapping(action, { newest: seqOf(action), open: [] });
  const mentions = later.map((write) => foldName(JSON.stringify([write.request, write.arguments])));
  return unseen.filter((secret) => mentions.some((text) => text.includes(foldName(secret))));
}
