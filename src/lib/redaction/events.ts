import { mayHoldJson } from "../json.ts";

const STARTS_STREAM = /^\ufeff?\s*(?:data|event|id|retry)?:/;
const DATA_LINES = /^data:.*(?:\r?\n(?=data:).*)*/gm;

/** An event stream in which each event's JSON has been through `change`. It may be spread over several `data:` lines. */
export function withEventData(text: string, change: (json: string) => string): string {
  if (!STARTS_STREAM.test(text)) return text;
  return text.replace(DATA_LINES, (lines) => {
    const data = lines.replace(/^data: ?/gm, "");
    const changed = mayHoldJson(data) ? change(data) : data;
    return changed === data ? lines : changed.replace(/^/gm, "data: ");
  });
}
