import type { CodeTool } from "../../../index.ts";
import { demoTag } from "../envelope.ts";
import { DRY_RUN, infosOf, messageOf, objectOf, objectsOf } from "../reply.ts";
import { toText } from "../text.ts";
import { DRY_RUN_ARGUMENTS } from "../tools/validation.ts";
import { actionsOf, concernsOf, sentenceOf } from "./concerns.ts";
import { type ModuleSummary, summarizeModule } from "./module-summary.ts";

export const explainValidation: CodeTool = {
  name: "explain_validation",
  description:
    "Says, module by module, whether a licensee would pass validation, why, and what to do. It is a dry run, and changes nothing.",
  effect: "read",
  ...DRY_RUN_ARGUMENTS,
  tags: ["workflows"],
  async run(args, context) {
    const validation = objectOf(await context.call(DRY_RUN, args));
    const rows = objectsOf(validation.items).map((verdict) =>
      summarizeModule(toText(verdict.productModuleNumber), verdict),
    );
    const modules = rows.map((row) => {
      const concerns = concernsOf(row);
      return { ...row, explanation: sentenceOf(row, concerns), suggested_actions: actionsOf(concerns) };
    });
    const status = statusOf(rows, infosOf(validation, "ERROR").length > 0);
    const valid = rows.filter((row) => row.valid).length;
    return {
      type: "ValidationExplanation",
      licensee_number: args.licensee_number,
      overall_status: status,
      summary: `Licensee ${toText(args.licensee_number)}: ${status}. Valid modules: ${valid} of ${rows.length}.`,
      modules,
      warnings: [
        ...modules.filter((row) => row.suggested_actions.length > 0).map((row) => row.explanation),
        ...infosOf(validation).map(messageOf),
        ...(rows.length === 0 ? ["NetLicensing gave a verdict for no module."] : []),
      ],
      suggested_actions: [...new Set(modules.flatMap((row) => row.suggested_actions))],
      signature: validation.signature ?? undefined,
      ttl: validation.ttl ?? undefined,
      raw: validation.raw,
      ...demoTag(context),
    };
  },
};

function statusOf(rows: ModuleSummary[], hasErrors: boolean): string {
  if (rows.some((row) => row.warning_level === "RED")) return "critical";
  if (hasErrors || rows.some((row) => !row.valid)) return "invalid";
  return rows.length === 0 || rows.some((row) => row.warning_level === "YELLOW") ? "warning" : "ok";
}
