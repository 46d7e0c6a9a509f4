import { InvalidArguments } from "../../core/refusal.ts";
import { clip } from "../../lib/text.ts";
import type { RequestGuard } from "./guard.ts";

export const spelling: RequestGuard = {
  check({ call: { doubled } }) {
    if (doubled[0] === undefined) return undefined;
    throw new InvalidArguments(`${clip(doubled[0], 200)} is given twice, under two spellings. Give it once.`);
  },
};
