// How today's tools differ from a lock's, and what each difference means for the customers who have them.

import { canonicalJson, type Json, objectOf, sameJson, toText } from "../../lib/json.ts";
import { isUnlisted, LOWER_BOUNDS, OTHER_LIMITS, UPPER_BOUNDS } from "./fields.ts";
import {
  isAbove,
  type Lock,
  type LockedConnector,
  type LockedField,
  type LockedFields,
  type LockedTool,
  lockedRoutes,
  NO_TOOLS,
} from "./file.ts";

/** `breaking` fails a call that worked. `exposed` lets an agent do or see something new. */
export const CHANGE_KINDS = ["breaking", "exposed", "harmless"] as const;

/** What a rule may have relied on: a tool's earlier name, or an argument that it no longer has. */
interface Lost {
  name?: string;
  argument?: string;
}

type Finding = [kind: (typeof CHANGE_KINDS)[number], change: string, lost?: Lost];

export interface Change {
  kind: Finding[0];
  connector: string;
  tool: string;
  change: string;
  lost?: Lost;
}

/** Whether the lock keeps this from clients until it is accepted: a new tool or argument, or a remote tool in a new form. */
export function isHeldBack({ change }: Change): boolean {
  return /^(?:is a new |its server has changed |the argument .* is new(?:, and required)?$)/.test(change);
}

export function changesBetween(before: Lock, today: Lock): Change[] {
  return [...new Set([...before.keys(), ...today.keys()])].flatMap((connector) =>
    ofConnector(before.get(connector) ?? NO_TOOLS, today.get(connector) ?? NO_TOOLS).map(
      ([tool, [kind, change, lost]]) => ({
        kind,
        connector,
        tool,
        change,
        lost,
      }),
    ),
  );
}

function ofConnector(before: LockedConnector, today: LockedConnector): [string, Finding][] {
  const routes = Object.values(today.tools).flatMap(({ route }) => route ?? []);
  const kept = lockedRoutes(before, routes);
  const left = new Map(Object.entries(before.tools));
  const found = Object.entries(today.tools).flatMap(([name, tool]) => {
    const inCode = left.get(name)?.route === undefined ? left.get(name) : undefined;
    const earlier = tool.route === undefined ? inCode && { name, tool: inCode } : kept.get(tool.route);
    if (earlier) left.delete(earlier.name);
    const findings: Finding[] = earlier
      ? [
          ...(earlier.name === name
            ? []
            : [["breaking", `was named ${earlier.name}`, { name: earlier.name }] as Finding]),
          ...ofTool(earlier.tool, tool),
        ]
      : [["exposed", `is a new ${tool.effect === "destructive" ? "destructive write" : tool.effect}${routeOf(tool)}`]];
    return findings.map((finding): [string, Finding] => [name, finding]);
  });
  return [
    ...[...left].map(([name, tool]): [string, Finding] => [name, ["breaking", `is gone${routeOf(tool)}`]]),
    ...found,
  ];
}

function routeOf({ route, pinned }: LockedTool): string {
  return route === undefined || pinned ? "" : ` (${route})`;
}

function ofTool(before: LockedTool, today: LockedTool): Finding[] {
  const isRaised = isAbove(today.effect, before.effect);
  const [was, is] = [objectOf(before.pinned), objectOf(today.pinned)];
  const reworded = Object.keys({ ...was, ...is }).filter((key) => !sameJson(was[key], is[key]));
  const findings: (Finding | false)[] = [
    before.route !== today.route && ["harmless", `its route is spelt ${today.route}, and was ${before.route}`],
    before.effect !== today.effect && [
      isRaised ? "breaking" : "exposed",
      `its effect is ${today.effect}, and was ${before.effect}`,
    ],
    before.undo === true && today.undo === false && ["breaking", "can no longer be undone"],
    before.undo === false && today.undo === true && ["harmless", "can now be undone"],
    reworded.length > 0 && ["exposed", `its server has changed its ${reworded.join(" and ")}`],
  ];
  return [
    ...findings.filter((finding) => finding !== false),
    ...ofFields(before.arguments, today.arguments, "argument"),
    ...ofFields(before.reply ?? {}, today.reply ?? {}, "reply field"),
  ];
}

function ofFields(before: LockedFields, today: LockedFields, noun: "argument" | "reply field"): Finding[] {
  // The fields of a new or lost object go without saying.
  const onlyIn = (one: LockedFields, other: LockedFields): string[] => {
    const paths = Object.keys(one).filter((path) => !Object.hasOwn(other, path) && !isUnlisted(path, other));
    const all = new Set(paths);
    return paths.filter((path) => !all.has(path.replace(/(?:\[\])*\.[^.]*$/, "")) || !path.includes("."));
  };
  return [
    ...onlyIn(before, today).map(
      (path): Finding => [
        "breaking",
        `the ${noun} ${path} is gone`,
        noun === "argument" ? { argument: path } : undefined,
      ],
    ),
    ...onlyIn(today, before).map(
      (path): Finding =>
        today[path]?.required
          ? ["breaking", `the ${noun} ${path} is new, and required`]
          : ["exposed", `the ${noun} ${path} is new`],
    ),
    ...Object.entries(today).flatMap(([path, field]) => {
      const findings = Object.hasOwn(before, path) ? ofField(before[path] as LockedField, field, noun) : [];
      return findings.map(([kind, change]): Finding => [kind, `the ${noun} ${path} ${change}`]);
    }),
  ];
}

function ofField(before: LockedField, today: LockedField, noun: string): Finding[] {
  // A request may take more types than it did, and a reply may give fewer.
  const isSafe = noun === "argument" ? covers(today, before) : covers(before, today);
  const findings: (Finding | false)[] = [
    before.type !== today.type && [isSafe ? "harmless" : "breaking", `is ${today.type}, and was ${before.type}`],
    before.required !== today.required &&
      (today.required ? ["breaking", "is now required"] : ["harmless", "is now optional"]),
    before.closed !== today.closed &&
      (today.closed ? ["breaking", "no longer takes unlisted fields"] : ["exposed", "now takes unlisted fields"]),
    !sameJson(before.default as Json, today.default as Json) && [
      before.default === undefined ? "harmless" : "breaking",
      `has the default ${shown(today.default as Json)}, and had ${shown(before.default as Json)}`,
    ],
    (before.in !== today.in || before.name !== today.name) && [
      "harmless",
      "is sent under another name or in another place",
    ],
    ofKinds(before, today),
    ...(before.values || today.values ? [ofLongList(before, today)] : ofList(before, today)),
    ...[...LOWER_BOUNDS, ...UPPER_BOUNDS, ...OTHER_LIMITS].map((key) =>
      ofLimit(key, before[key] as Json, today[key] as Json),
    ),
  ];
  return findings.filter((finding) => finding !== false);
}

function ofKinds({ kinds: before }: LockedField, { kinds: today }: LockedField): Finding | false {
  const isWider = before !== undefined && (today?.some((kind) => !before.includes(kind)) ?? true);
  const named = (kinds?: string[]): string => kinds?.join(", ") ?? "every kind";
  // A field of every kind is no longer so when a kind is added, which is reported at the tag.
  return (
    before !== undefined &&
    !sameJson(before, today) && [
      isWider ? "exposed" : "breaking",
      `is for ${named(today)}, and was for ${named(before)}`,
    ]
  );
}

function shown(value: Json | undefined): string {
  return value === undefined ? "none" : typeof value === "string" ? value : JSON.stringify(value);
}

function ofList(before: LockedField, today: LockedField): (Finding | false)[] {
  const [lost, gained] = [valuesOnlyIn(before, today), valuesOnlyIn(today, before)];
  return [lost !== "" && ["breaking", `no longer takes ${lost}`], gained !== "" && ["exposed", `now takes ${gained}`]];
}

/** Only the length of such a list is known, so a list that did not grow has lost a value. */
function ofLongList(before: LockedField, today: LockedField): Finding | false {
  const lengthOf = (field: LockedField): number => field.enum?.length ?? Number.parseFloat(field.values ?? "Infinity");
  const kind = lengthOf(today) > lengthOf(before) ? "exposed" : "breaking";
  return before.values !== today.values && [kind, "takes another list of values"];
}

function valuesOnlyIn(one: LockedField, other: LockedField): string {
  if (!other.enum) return "";
  if (!one.enum) return `values other than ${other.enum.map((value) => JSON.stringify(value)).join(", ")}`;
  const theirs = new Set(other.enum.map(canonicalJson));
  return one.enum
    .map(canonicalJson)
    .filter((value) => !theirs.has(value))
    .join(", ");
}

function covers({ type: wide = "any" }: LockedField, { type: narrow = "any" }: LockedField): boolean {
  const types = wide.split(" | ");
  const isIn = (type: string): boolean => types.includes(type) || types.includes(type.replace("integer", "number"));
  return wide === "any" || narrow.split(" | ").every(isIn);
}

function ofLimit(key: string, before: Json | undefined, today: Json | undefined): Finding | false {
  if (sameJson(before, today)) return false;
  const isLooser =
    today === undefined ||
    (before !== undefined &&
      !OTHER_LIMITS.includes(key) &&
      Number(toText(today)) > Number(toText(before)) === UPPER_BOUNDS.includes(key));
  // A longer text harms nobody, while a larger amount may.
  const loose = /imum$/.test(key) ? "exposed" : "harmless";
  return [isLooser ? loose : "breaking", `has the ${key} ${shown(today)}, and had ${shown(before)}`];
}
