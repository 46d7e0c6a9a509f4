import { RecordSet } from "./record-set.ts";

/** Secrets that a write's reply held and the model did not get. Each can be taken once. */
export const reveals = new RecordSet<{ tool: string; action: string }, { name: string; value: string }[]>("reveal");
