import { splitPath } from "../lib/paths.ts";

/** Whether a name fits a pattern in which `*` is any run of characters and `?` is one, in any letter case. */
export function matchesTool(pattern: string, name: string): boolean {
  const [glob, text] = [pattern.toLowerCase(), name.toLowerCase()];
  let [inGlob, inText] = [0, 0];
  // Only the latest star is ever retried, so the work is at most the product of the two lengths.
  let [afterStar, starEnd] = [-1, 0];
  while (inText < text.length) {
    if (glob[inGlob] === "*") [afterStar, starEnd] = [++inGlob, inText];
    else if (glob[inGlob] === "?" || glob[inGlob] === text[inText]) [inGlob, inText] = [inGlob + 1, inText + 1];
    else if (afterStar === -1) return false;
    else [inGlob, inText] = [afterStar, ++starEnd];
  }
  while (glob[inGlob] === "*") inGlob++;
  return inGlob === glob.length;
}

/** The keys of the argument that `tool.argument.path` names, as written, if it is about this tool. */
export function argumentPathOf(target: string, toolName: string): string[] | undefined {
  const prefix = `${toolName.toLowerCase()}.`;
  if (target.slice(0, prefix.length).toLowerCase() !== prefix) return undefined;
  const path = splitPath(target.slice(prefix.length));
  return path.length > 0 ? path : undefined;
}
