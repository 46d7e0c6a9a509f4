import { distance } from "fastest-levenshtein";
import { foldName } from "./paths.ts";

const LONGEST_COMPARED = 100;

/** The candidates most like `word`, best first, leaving out those too far off to be what was meant. */
export function nearest(word: string, candidates: Iterable<string>, count = 1): string[] {
  const wanted = foldName(word.slice(0, LONGEST_COMPARED));
  const close: { candidate: string; cost: number }[] = [];
  for (const candidate of candidates) {
    const folded = foldName(candidate);
    const cost = distance(wanted, folded) / Math.max(wanted.length, folded.length, 1);
    const overlaps = Math.min(wanted.length, folded.length) > 2 && (folded.includes(wanted) || wanted.includes(folded));
    if (cost <= 0.5 || overlaps) close.push({ candidate, cost });
  }
  return close
    .sort((a, b) => a.cost - b.cost)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** ` Did you mean x?`, or nothing when no candidate is close. */
export function didYouMean(word: string, candidates: Iterable<string>, count = 1): string {
  const names = nearest(word, candidates, count);
  return names.length === 0 ? "" : ` Did you mean ${names.join(" or ")}?`;
}
