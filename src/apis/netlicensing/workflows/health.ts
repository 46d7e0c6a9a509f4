import type { CodeTool, Json, JsonObject, ToolContext } from "../../../index.ts";
import { numberField, RAW } from "../declare.ts";
import { LICENSEE } from "../entities.ts";
import { demoTag } from "../envelope.ts";
import { flag, inputOf } from "../fields.ts";
import { DRY_RUN, infosOf, itemsOf, messageOf, objectOf, objectsOf } from "../reply.ts";
import { toText } from "../text.ts";
import { actionsOf, CRITICAL_DAYS, concernsOf, sentenceOf, WARNING_DAYS } from "./concerns.ts";
import { type ModuleSummary, summarizeModule } from "./module-summary.ts";

const MOST_PAGES = 20;
const STATUSES_WORST_FIRST = ["critical", "warning"];

export const customerHealth: CodeTool = {
  name: "get_customer_health",
  description:
    "Sums up one licensee: its licenses by module, what is expiring or running out, and what to do. It changes nothing.",
  effect: "read",
  tags: ["workflows"],
  input: inputOf({
    ...numberField(LICENSEE),
    refresh_warning_level: flag("Also run a dry-run validation. Without it, validity is not checked."),
    ...RAW,
  }),
  async run({ licensee_number, refresh_warning_level, include_raw = false }, context) {
    const who = { licensee_number, include_raw };
    const licensee = objectOf(await context.call("get_licensee", who));
    const pages = await licensePages(who, context);
    const validation = refresh_warning_level === true ? objectOf(await context.call(DRY_RUN, who)) : undefined;

    const licenses = pages.flatMap((page) => objectsOf(page.items));
    const modules = rowsOf(licenses, objectsOf(validation?.items));
    const troubled = modules.map((row) => ({ row, concerns: concernsOf(row) })).filter(({ concerns }) => concerns[0]);
    const inactive = licensee.active === false;
    const doubts = [
      ...(licensee.number === undefined ? ["NetLicensing's reply held no such licensee."] : []),
      ...(inactive ? ["The licensee is inactive."] : []),
      ...(pages.at(-1)?.has_more ? [`Only the first ${licenses.length} licenses were read.`] : []),
    ];
    const statuses = [
      ...modules.map(statusOf),
      doubts.length > 0 && "warning",
      infosOf(validation, "ERROR").length > 0 && "critical",
    ];
    const status = STATUSES_WORST_FIRST.find((candidate) => statuses.includes(candidate)) ?? "ok";
    const active = licenses.filter((license) => license.active === true).length;
    const unchecked = validation ? "" : " Validity was not checked.";

    return {
      type: "CustomerHealth",
      licensee_number,
      licensee_name: licensee.name,
      active: licensee.active,
      overall_status: status,
      summary: `Licensee ${toText(licensee_number)}: ${status}. Active licenses: ${active} of ${licenses.length}.${unchecked}`,
      counts: {
        total_licenses: licenses.length,
        active_licenses: active,
        inactive_licenses: licenses.length - active,
        modules: modules.length,
      },
      modules,
      warnings: [
        ...doubts,
        ...troubled.map(({ row, concerns }) => sentenceOf(row, concerns)),
        ...infosOf(validation).map(messageOf),
      ],
      suggested_actions: [
        ...(inactive ? ["Reactivate the licensee with netlicensing_update_licensee, if that is intended."] : []),
        ...actionsOf(troubled.flatMap(({ concerns }) => concerns)),
      ],
      console_url: licensee.console_url,
      ...(include_raw && {
        raw: { licensee: licensee.raw, licenses: joined(pages), validation: validation?.raw ?? null },
      }),
      ...demoTag(context),
    };
  },
};

async function licensePages(who: JsonObject, context: ToolContext): Promise<JsonObject[]> {
  const pages: JsonObject[] = [];
  do {
    pages.push(objectOf(await context.call("list_licenses", { ...who, filter: `page=${pages.length};items=100` })));
  } while (pages.at(-1)?.has_more && pages.length < MOST_PAGES);
  return pages;
}

/** Every page's items, in the shape of one reply. */
function joined(pages: JsonObject[]): Json {
  const first = objectOf(pages[0]?.raw);
  return pages.length === 1 ? first : { ...first, items: { item: pages.flatMap((page) => itemsOf(page.raw)) } };
}

function rowsOf(licenses: JsonObject[], verdicts: JsonObject[]): (ModuleSummary & { license_count: number })[] {
  const moduleOf = (item: JsonObject): string => toText(item.productModuleNumber ?? "unknown");
  const held = Map.groupBy(licenses, moduleOf);
  const judged = Map.groupBy(verdicts, moduleOf);
  return [...new Set([...held.keys(), ...judged.keys()])].sort().map((number) => ({
    ...summarizeModule(number, judged.get(number)?.[0], held.get(number)),
    license_count: held.get(number)?.length ?? 0,
  }));
}

/**
 * Rates one module. NetLicensing's warning level outranks our own count of days, because it reflects thresholds that
 * the vendor chose.
 */
function statusOf(row: ModuleSummary): string {
  if (row.valid === false || row.warning_level === "RED") return "critical";
  const days = row.warning_level ? Infinity : (row.expires_in_days ?? Infinity);
  if (days <= CRITICAL_DAYS) return "critical";
  const otherConcerns = concernsOf({ ...row, expires_in_days: undefined });
  return days <= WARNING_DAYS || otherConcerns.length > 0 ? "warning" : "ok";
}
