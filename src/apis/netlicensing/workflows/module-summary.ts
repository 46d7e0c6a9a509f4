import type { Json, JsonObject } from "../../../index.ts";
import { numberOf, objectsOf } from "../reply.ts";
import { toText } from "../text.ts";

/** One module's validity, expiry and usage for one licensee. It is a row of both workflow tools' results. */
export type ModuleSummary = {
  module_number: string;
  module_name?: string;
  licensing_model?: string;
  valid?: boolean;
  warning_level?: string;
  invalid_features?: string[];
  expires_at?: string;
  expires_in_days?: number;
  quota_total?: number;
  quota_used?: number;
  quota_remaining?: number;
  quota_pct?: number;
  max_sessions?: number;
  active_sessions?: number;
  node_matched?: boolean;
};

const DAY_MS = 24 * 60 * 60 * 1000;
const LEVELS_WORST_FIRST = ["RED", "YELLOW", "GREEN"];

/** Summarises a module from its validation verdict, its licenses, or both. */
export function summarizeModule(
  number: string,
  verdict: JsonObject | undefined,
  licenses: JsonObject[] = [],
): ModuleSummary {
  const facts = verdict ?? {};
  const sources = [facts, ...licenses];
  const active = licenses.filter((license) => license.active === true);
  const named = {
    module_number: number,
    module_name: firstText(sources.map((source) => source.productModuleName)),
    licensing_model: firstText(sources.map((source) => source.licensingModel)),
  };
  const metered = named.licensing_model === undefined || hasModel(named, "payperuse");
  return {
    ...named,
    ...(verdict && validityOf(verdict)),
    ...expiryOf(facts, active),
    ...(metered && quotaOf(facts, active)),
    ...(hasModel(named, "floating") && {
      max_sessions: numberOf(facts.maxSessions ?? facts.maxCheckouts),
      active_sessions: numberOf(facts.activeSessions ?? facts.activeCheckouts),
    }),
    ...(hasModel(named, "nodelocked") && { node_matched: booleanOf(facts.nodeLocked ?? facts.nodeMatched) }),
  };
}

/**
 * Whether a module uses a licensing model. Only letters are compared, so `PayPerUse` and `Pay-per-Use` are the same.
 */
export function hasModel({ licensing_model = "" }: ModuleSummary, model: string): boolean {
  const letters = licensing_model.toLowerCase().replace(/[^a-z]/g, "");
  return letters.includes(model);
}

/**
 * Whether a module is valid. Some licensing models give a verdict only for each feature, and then all must pass. A
 * module with no verdict anywhere counts as invalid.
 */
function validityOf(verdict: JsonObject): Partial<ModuleSummary> {
  const features = featuresOf(verdict);
  const judged = features.filter(([, feature]) => feature.valid !== undefined);
  const failed = judged.filter(([, feature]) => !booleanOf(feature.valid)).map(([name]) => name);
  const levels = [verdict, ...features.map(([, feature]) => feature)].map((part) =>
    toText(part.warningLevel ?? part.expirationWarningLevel).toUpperCase(),
  );
  return {
    valid: booleanOf(verdict.valid) ?? (judged.length > 0 && failed.length === 0),
    warning_level: LEVELS_WORST_FIRST.find((level) => levels.includes(level)),
    ...(failed.length > 0 && { invalid_features: [...new Set(failed)] }),
  };
}

/** The nested lists of a flattened item, at any depth, with their names. */
function featuresOf(item: JsonObject): [string, JsonObject][] {
  return Object.entries(item).flatMap(([name, value]) =>
    objectsOf(value).flatMap((feature): [string, JsonObject][] => [[name, feature], ...featuresOf(feature)]),
  );
}

function expiryOf(verdict: JsonObject, licenses: JsonObject[]): Partial<ModuleSummary> {
  const expires_at =
    earliest([verdict.expires ?? verdict.expirationTime ?? verdict.evaluationExpires]) ??
    earliest(featuresOf(verdict).map(([, feature]) => feature.expires)) ??
    earliest(licenses.map((license) => license.expires));
  return expires_at ? { expires_at, expires_in_days: Math.floor((Date.parse(expires_at) - Date.now()) / DAY_MS) } : {};
}

function earliest(values: (Json | undefined)[]): string | undefined {
  const dates = values.map(toText).filter((value) => !Number.isNaN(Date.parse(value)));
  return dates.sort((a, b) => Date.parse(a) - Date.parse(b))[0];
}

function quotaOf(verdict: JsonObject, licenses: JsonObject[]): Partial<ModuleSummary> {
  const total = numberOf(verdict.quota ?? verdict.quotaTotal) ?? sumOf(licenses, "quantity");
  const used = numberOf(verdict.quotaUsed ?? verdict.usedQuantity) ?? sumOf(licenses, "usedQuantity") ?? 0;
  if (total === undefined || total < 0) return { quota_remaining: numberOf(verdict.remainingQuantity) };
  return {
    quota_total: total,
    quota_used: used,
    quota_remaining: Math.max(0, total - used),
    quota_pct: used >= total ? 1 : Math.round((used / total) * 100) / 100,
  };
}

function sumOf(licenses: JsonObject[], name: string): number | undefined {
  const values = licenses.flatMap((license) => numberOf(license[name]) ?? []);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
}

function firstText(values: (Json | undefined)[]): string | undefined {
  return values.find((value): value is string => typeof value === "string" && value !== "");
}

function booleanOf(value: Json | undefined): boolean | undefined {
  return value === undefined || value === null ? undefined : toText(value).toLowerCase() === "true";
}
