import type { Tool } from "../../core/connector.ts";
import { isDone, type Outcome } from "../../core/outcome.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson, type Json, type JsonObject, parseJson } from "../../lib/json.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import type { CallRequest } from "../types.ts";
import { asPlanned } from "./blanks.ts";
import type { AgreedPlan, PlannedWrite } from "./records.ts";

export function hashOfCall({ caller }: TenantRef, tool: Tool, args: JsonObject): Promise<string> {
  return sha256(canonicalJson([caller.tenant, tool.name, args]));
}

/** Finds each write of a script in the plan that was agreed to. A replay uses up the same planned writes again. */
export class Cover {
  readonly #ref: TenantRef;
  readonly #plan: AgreedPlan;
  /** By their blanks, with those that have none first. */
  readonly #unused: Map<string, PlannedWrite[]>;
  /** By the write's number. Only those that a blank needs are kept. */
  readonly #replies = new Map<number, Json>();
  readonly #needed: Set<number>;

  constructor(ref: TenantRef, plan: AgreedPlan) {
    this.#ref = ref;
    this.#plan = plan;
    const exactFirst = plan.writes.toSorted((a, b) => (a.blanks?.length ?? 0) - (b.blanks?.length ?? 0));
    this.#unused = Map.groupBy(exactFirst, ({ blanks = [] }) => JSON.stringify(blanks));
    const parts = plan.writes.flatMap(({ blanks = [] }) => blanks.flatMap((blank) => blank.parts));
    this.#needed = new Set(parts.flatMap((part) => (typeof part === "number" ? [] : part.write)));
  }

  /** A write whose request the plan could not show is left to the rules, which ask for it if they would have anyway. */
  async take(
    tool: Tool,
    args: JsonObject,
    send: (found: CallRequest["underPlan"]) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { as: by } = this.#plan.approver;
    const planned = await this.#use(tool, args);
    const outcome = await send(planned && planned.request === undefined ? undefined : { by, digest: planned?.request });
    if (planned && this.#needed.has(planned.number) && isDone(outcome))
      this.#replies.set(planned.number, parseJson(outcome.text ?? "null"));
    return outcome;
  }

  async #use(tool: Tool, args: JsonObject): Promise<PlannedWrite | undefined> {
    for (const writes of this.#unused.values()) {
      const shown = writes[0] && asPlanned(args, writes[0].blanks ?? [], this.#replies);
      const call = shown && (await hashOfCall(this.#ref, tool, shown));
      const place = writes.findIndex((write) => write.call === call);
      if (place !== -1) return writes.splice(place, 1)[0];
    }
    return undefined;
  }
}
