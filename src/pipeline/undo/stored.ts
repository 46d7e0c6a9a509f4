import type { Reversal } from "../../core/config/code.ts";
import { fitsIn } from "../../lib/bytes.ts";
import { type JsonObject, sameJson } from "../../lib/json.ts";
import { seal, unseal } from "../../state/seal.ts";
import type { Mark } from "../../state/tenant/in-flight.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";

export type Change = NonNullable<Reversal["change"]>;

/** How to undo one action. This is a stored format. */
export interface Undo {
  connector: string;
  /** It holds the real values, secrets included. */
  reversal: Reversal & { arguments: JsonObject };
  /** The same as the model would see them, where that differs. Read it with `shownOf`. */
  shown?: Shown;
  /** The values that the write sent, which the upstream may store in another form. */
  sent?: JsonObject;
  /** Fields to send again as they are when the undo runs, such as a version number. */
  carry?: string[];
  /** For a PUT: how the write left the other fields. One that has changed since is sent along. */
  untouched?: JsonObject;
  /** The write changed something that cannot be put back. A caveat names it. */
  isIncomplete?: true;
  /** The ledger just before the earlier state was read, by which overlapping writes are found. */
  readAt?: Mark;
  /** The one destructive reversal allowed: it deletes what this very action created. */
  deletesCreated?: true;
  /** The write's forwarded headers, so that the undo reaches the same workspace. */
  headers: Record<string, string>;
  /** The person whose own token made the write and read the earlier state. */
  person?: string;
}

interface Shown {
  arguments: JsonObject;
  before?: JsonObject;
  after?: JsonObject;
}

/** An undo before it is tied to its connector. */
export type Found = Omit<Undo, "connector" | "headers">;

/** All that a plan, a message or a page may say of an undo. */
export function shownOf({ shown, reversal }: Found): Shown {
  return shown ?? { arguments: reversal.arguments, before: reversal.change?.before, after: reversal.change?.after };
}

/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST = 250_000;

function binding({ caller }: TenantRef, action: string): string {
  return `undo:${caller.tenant}:${action}`;
}

/** `undefined` when it is too large to keep. */
export async function sealUndo(ref: TenantRef, action: string, undo: Undo): Promise<string | undefined> {
  const plain = { ...undo, shown: undefined };
  const kept = sameJson({ ...shownOf(plain) }, { ...shownOf(undo) }) ? plain : undo;
  return fitsIn(JSON.stringify(kept), LARGEST) ? seal(ref.env, binding(ref, action), kept) : undefined;
}

export async function openUndo(
  ref: TenantRef,
  { id, reversal }: { id: string; reversal?: string },
): Promise<Undo | undefined> {
  return reversal === undefined ? undefined : unseal<Undo>(ref.env, binding(ref, id), reversal);
}
