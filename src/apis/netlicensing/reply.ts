import { isObject, type Json, type JsonObject, type Problem, type UpstreamReply } from "../../index.ts";
import { VALIDATION } from "./entities.ts";
import { toText } from "./text.ts";

/**
 * The name of the internal validation tool. An error in one module does not fail it, so that the workflow tools can
 * report that error beside the other modules' verdicts.
 */
export const DRY_RUN = "dry_run_validation";

export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function objectsOf(value: Json | undefined): JsonObject[] {
  return [value].flat().filter(isObject);
}

/** Reads a number from a reply, where NetLicensing writes every value as a string. */
export function numberOf(value: Json | undefined): number | undefined {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

export function itemsOf(reply: Json | undefined): JsonObject[] {
  return objectsOf(objectOf(objectOf(reply).items).item);
}

export function infosOf(reply: Json | undefined, type?: "ERROR" | "WARNING"): JsonObject[] {
  const infos = objectsOf(objectOf(objectOf(reply).infos).info);
  return infos.filter((info) => type === undefined || toText(info.type).toUpperCase() === type);
}

export function messageOf(info: JsonObject): string {
  return toText(info.value || info.id || "No reason was given.");
}

/** An item's properties as keys. A nested list becomes an object, or an array when its name repeats. */
export function flatten(item: JsonObject): JsonObject {
  const flat = new Map<string, Json>();
  for (const { name, value = null } of objectsOf(item.property)) {
    const isFlag = name === "active" && /^(true|false)$/i.test(toText(value));
    flat.set(toText(name), isFlag ? toText(value).toLowerCase() === "true" : value);
  }
  for (const [name, lists] of Map.groupBy(objectsOf(item.list), (list) => toText(list.name))) {
    const nested = lists.map(flatten);
    flat.set(flat.has(name) ? `${name}_list` : name, nested.length > 1 ? nested : objectOf(nested[0]));
  }
  return Object.fromEntries(flat);
}

const ADVICE: Record<number, string> = {
  402: "The account's NetLicensing plan does not include this.",
  403: "The key is valid, but its role is too low for this.",
};

export function failure({ tool, status, data }: UpstreamReply): Problem | undefined {
  const succeeded = status >= 200 && status < 300;
  // A 2xx that is not JSON, such as XML or a proxy's page, does not show whether the call worked. Throwing makes a read
  // fail, and a write's outcome unknown.
  if (succeeded && typeof data === "string" && data.trim() !== "") throw new TypeError("The reply is not JSON.");
  const errors = infosOf(data, "ERROR");
  const infos = succeeded || errors.length > 0 ? errors : infosOf(data);
  if (infos.length === 0) return undefined;
  const verdicts = itemsOf(data).filter((item) => item.type === VALIDATION);
  if (succeeded && tool === DRY_RUN && verdicts.length > 0) return undefined;
  const id = infos[0]?.id;
  return {
    message: infos.map(messageOf).join("; "),
    code: typeof id === "string" ? id : undefined,
    detail: verdicts.length > 0 ? partlyValidated(verdicts) : ADVICE[status],
  };
}

function partlyValidated(verdicts: JsonObject[]): string {
  const modules = verdicts.map((item) => toText(flatten(item).productModuleNumber ?? "")).join(", ");
  return `These modules were still validated, which may have used a seat or quota: ${modules}.`;
}
