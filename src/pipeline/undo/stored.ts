import type { Reversal } from "../../core/config/code.ts";
import { fitsIn } from "../../lib/bytes.ts";
import type { JsonObject } from "../../lib/json.ts";
import { seal, unseal } from "../../state/seal.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";

/** How to undo one action. This is a stored format. */
export interface Undo {
  connector: string;
  reversal: Reversal & { arguments: JsonObject };
  /** The values that the write sent, which the upstream may store in another form. */
  sent?: JsonObject;
  /** Fields that a PUT must send again as they are when the undo runs, or it would clear them. */
  carry?: string[];
  /** The one destructive reversal allowed: it deletes what this very action created. */
  deletesCreated?: true;
  /** The write's forwarded headers, so that the undo reaches the same workspace. */
  headers: Record<string, string>;
}

/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST = 250_000;

function binding({ caller }: TenantRef, action: string): string {
  return `undo:${caller.tenant}:${action}`;
}

/** `undefined` when it is too large to keep. */
export async function sealUndo(ref: TenantRef, action: string, undo: Undo): Promise<string | undefined> {
  return fitsIn(JSON.stringify(undo), LARGEST) ? seal(ref.env, binding(ref, action), undo) : undefined;
}

export async function openUndo(
  ref: TenantRef,
  { id, reversal }: { id: string; reversal?: string },
): Promise<Undo | undefined> {
  return reversal === undefined ? undefined : unseal<Undo>(ref.env, binding(ref, id), reversal);
}
