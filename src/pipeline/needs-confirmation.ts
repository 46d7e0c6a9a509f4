import type { Confirm } from "../core/config/types.ts";
import type { Tool } from "../core/connector.ts";
import { givenFields } from "../lib/fields.ts";
import type { JsonObject } from "../lib/json.ts";
import { splitPath } from "../lib/paths.ts";
import { isInFieldMask } from "./field-mask.ts";
import { pathAsSent } from "./policy/subject.ts";

/** A tool's `confirm` over its connector's. Naming a tool asks for confirmation, unless it says `never`. */
export function confirmSetting({ connector, rules, code }: Tool): Confirm & Required<Pick<Confirm, "when" | "by">> {
  const { when = "destructive", by = "caller", ...conditions } = connector.config.confirm ?? {};
  if (typeof rules.confirm === "boolean") return { when: rules.confirm ? "writes" : "never", by };
  // A shipped tool's own conditions must not excuse it from an operator's "every write".
  const everyWrite = when === "writes" && !conditions.fields && !conditions.only;
  if (code && everyWrite && !rules.confirm?.when) return { when, by: rules.confirm?.by ?? by };
  return rules.confirm ? { when: "writes", by, ...rules.confirm } : { when, by, ...conditions };
}

/** Whether the config asks for confirmation of some calls to this tool. */
export function mayNeedConfirmation(tool: Tool): boolean {
  const { when } = confirmSetting(tool);
  return when === "writes" ? tool.effect !== "read" : when === "destructive" && tool.effect === "destructive";
}

export function needsConfirmation(tool: Tool, args: JsonObject): boolean {
  if (!mayNeedConfirmation(tool)) return false;
  const { fields, only } = confirmSetting(tool);
  const isTouched = (path: string): boolean =>
    givenFields(args, path).length > 0 || isInFieldMask(tool, args, pathAsSent(tool, splitPath(path)));
  const touched = fields?.some(isTouched) ?? true;
  return touched && (only?.(args) ?? true);
}
