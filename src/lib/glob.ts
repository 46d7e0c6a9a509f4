/** Whether text fits a pattern in which `*` is any run of characters, and `anyOne`, if given, is one character. */
export function fitsGlob(glob: string, text: string, anyOne?: string): boolean {
  let [inGlob, inText] = [0, 0];
  // Only the latest star is ever retried, so the work is at most the product of the two lengths.
  let [afterStar, starEnd] = [-1, 0];
  while (inText < text.length) {
    if (glob[inGlob] === "*") [afterStar, starEnd] = [++inGlob, inText];
    else if ((anyOne && glob[inGlob] === anyOne) || glob[inGlob] === text[inText])
      [inGlob, inText] = [inGlob + 1, inText + 1];
    else if (afterStar === -1) return false;
    else [inGlob, inText] = [afterStar, ++starEnd];
  }
  while (glob[inGlob] === "*") inGlob++;
  return inGlob === glob.length;
}
