import { type JsonObject, sameJson } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import type { Call } from "../types.ts";
import { bodyFieldsOf, isBookkeeping, isRestorable, isSignOf, replacesAll, unshownSecrets } from "./fields.ts";
import type { Reading } from "./reading.ts";

interface SideEffects {
  restorable: string[];
  /** Changed, and cannot be put back. */
  lost: string[];
  caveats: string[];
}

/** What a write changed beside the fields that it sent: a PUT clears what it leaves out, and a PATCH may reset a flag. */
export function sideEffectsOf(
  { scope, tool }: Call,
  { before, after, sent, isAlone }: { before: Reading; after: Reading; sent: JsonObject; isAlone: boolean },
): SideEffects {
  const body = bodyFieldsOf(tool);
  const isPut = replacesAll(tool);
  const changed = Object.keys(before.clear).filter((field) => {
    const values = { before: before.clear[field], sent: undefined, after: valueAt(after.clear, [field]) };
    // The reply to a PATCH may leave fields out.
    const isKnown = isPut || (isAlone && values.after !== undefined);
    return (
      isKnown && !Object.hasOwn(sent, field) && !sameJson(values.before, values.after) && !isBookkeeping(field, values)
    );
  });
  // A field that the schema does not offer, and that has a new value, is most likely worked out from the others.
  const own = changed.filter((field) =>
    isPut
      ? body.takes(field) || (!body.readOnly.includes(field) && (after.clear[field] ?? null) === null)
      : body.writable.includes(field),
  );
  const restorable = own.filter((field) => isRestorable(tool, before, field));
  const unshown = isPut ? unshownSecrets(scope, tool, before) : [];
  const lost = [
    ...own.filter((field) => !restorable.includes(field) && before.clear[field] !== null),
    ...unshown.filter((secret) => changed.some((field) => isSignOf(secret, field) && !restorable.includes(field))),
  ];
  const unseen = unshown.filter((secret) => body.writeOnly.includes(secret) && !lost.includes(secret));
  const caveats = [
    lost.length > 0 &&
      `The write ${isPut ? "cleared" : "also changed"} ${lost.join(", ")}, which the undo cannot restore.`,
    unseen.length > 0 && `No read shows ${unseen.join(", ")}. If the write cleared that, the undo does not restore it.`,
  ];
  return { restorable, lost, caveats: caveats.filter((caveat) => caveat !== false) };
}
