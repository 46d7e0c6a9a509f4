import { foldName, splitPath } from "../paths.ts";
import { TREATMENTS, type Treatment } from "./names.ts";

export type Handling = Treatment | "show";

/** A redaction rule for a path, part of the way through a walk of the reply. `keys` is what is left to match. */
export interface Position {
  keys: string[];
  handling: Handling;
}

const BY_STRENGTH: Handling[] = ["show", ...TREATMENTS];

export const NOWHERE: readonly Position[] = [];

export function positionOf(path: string, handling: Handling): Position {
  // `items[].key` and `items.key` are the same, because arrays are always looked into.
  return { keys: splitPath(path.replace(/\[\*?\]/g, "")).map(foldName), handling };
}

export function intoProperty(positions: readonly Position[], name: string): readonly Position[] {
  if (positions.length === 0) return NOWHERE;
  const folded = foldName(name);
  return positions.flatMap((position) => {
    const anyDepth = position.keys[0] === "**";
    const [key, ...rest] = anyDepth ? position.keys.slice(1) : position.keys;
    const matched =
      key === "*" || key === folded || (anyDepth && folded.endsWith(`.${key}`)) ? [{ ...position, keys: rest }] : [];
    return anyDepth ? [position, ...matched] : matched;
  });
}

export function intoElement(positions: readonly Position[], index: number): readonly Position[] {
  if (positions.length === 0) return NOWHERE;
  return positions.flatMap((position) => {
    const [key, ...rest] = position.keys;
    return key === "*" || key === String(index) ? [position, { ...position, keys: rest }] : [position];
  });
}

/**
 * What to do with the value at which these rules' paths end. `show` wins, so that a new credential is shown once even
 * though another rule masks the same field.
 */
export function handlingAt(positions: readonly Position[]): Handling | undefined {
  if (positions.length === 0) return undefined;
  const here = positions.filter(({ keys }) => keys.length === 0).map(({ handling }) => handling);
  return here.reduce(stronger, undefined);
}

export function stronger(one: Handling | null | undefined, other: Handling | null | undefined): Handling | undefined {
  if (!one || !other) return one ?? other ?? undefined;
  return BY_STRENGTH.indexOf(one) <= BY_STRENGTH.indexOf(other) ? one : other;
}
