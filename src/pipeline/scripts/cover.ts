import type { Tool } from "../../core/connector.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson, type JsonObject } from "../../lib/json.ts";
import { withValueAt } from "../../lib/paths.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import type { CallRequest } from "../types.ts";
import type { AgreedPlan, PlannedWrite } from "./records.ts";

export function hashOfCall(
  { caller }: TenantRef,
  tool: Tool,
  args: JsonObject,
  open: string[][] = [],
): Promise<string> {
  const fixed = open.reduce((rest, keys) => withValueAt(rest, keys, null), args);
  return sha256(canonicalJson([caller.tenant, tool.name, fixed]));
}

/** Finds each write of a script in the plan that was agreed to. A replay uses up the same planned writes again. */
export class Cover {
  readonly #ref: TenantRef;
  readonly #plan: AgreedPlan;
  /** By their open places, with those that have none first. */
  readonly #unused: Map<string, PlannedWrite[]>;

  constructor(ref: TenantRef, plan: AgreedPlan) {
    this.#ref = ref;
    this.#plan = plan;
    const exactFirst = plan.writes.toSorted((a, b) => (a.open?.length ?? 0) - (b.open?.length ?? 0));
    this.#unused = Map.groupBy(exactFirst, ({ open = [] }) => JSON.stringify(open));
  }

  /** A write whose request the plan could not show is left to the rules, which ask for it if they would have anyway. */
  async use(tool: Tool, args: JsonObject): Promise<CallRequest["underPlan"]> {
    const { as: by } = this.#plan.approver;
    for (const writes of this.#unused.values()) {
      const call = await hashOfCall(this.#ref, tool, args, writes[0]?.open);
      const place = writes.findIndex((write) => write.call === call);
      const [planned] = place === -1 ? [] : writes.splice(place, 1);
      if (planned) return planned.request === undefined ? undefined : { by, digest: planned.request };
    }
    return { by };
  }
}
