import { textOf } from "../../strategy/judge.ts";
import { isIrreversible } from "../undo/capture.ts";
import type { RequestGuard } from "./guard.ts";
import { objection } from "./rules.ts";

/** Watched totals and counts are noted at admission, where they are exact. */
export const watch: RequestGuard = {
  async check(judged) {
    const { call, watched } = judged;
    call.watched.clear();
    for (const ruling of watched) {
      const wouldAsk = "confirm" in ruling && (!ruling.onlyIfIrreversible || (await isIrreversible(judged)));
      if (wouldAsk || (await objection(judged, ruling)) !== undefined) call.watched.add(textOf(ruling.rule));
    }
    return undefined;
  },
  asks: ({ watched }) => watched.some((ruling) => "compare" in ruling || "onlyIfIrreversible" in ruling),
};
