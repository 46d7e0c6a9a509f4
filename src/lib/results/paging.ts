/** Each thing that a reply can say about paging, with the headers that APIs put it in, commonest first. */
const FACTS: [string, string[]][] = [
  ["next page", ["x-next-page", "x-pagination-next-page", "next-page", "opc-next-page"]],
  ["next cursor", ["x-next-cursor", "x-next-page-token", "x-next-token", "x-continuation-token", "x-ms-continuation"]],
  ["more", ["x-hasmore", "x-has-more", "x-has-next-page"]],
  ["page", ["x-page", "x-current-page", "x-pagination-page", "x-pagination-current-page"]],
  ["pages", ["x-total-pages", "x-pagecount", "x-page-count", "x-wp-totalpages", "x-pagination-page-count"]],
  [
    "total",
    [
      "x-total-count",
      "x-total",
      "total-count",
      "x-total-items",
      "x-total-records",
      "x-wp-total",
      "x-pagination-total-count",
    ],
  ],
  ["range", ["content-range"]],
  ["details", ["x-pagination"]],
];

const PAGING_HEADERS = new Set(["link", ...FACTS.flatMap(([, names]) => names)]);
const LINK = /<([^<>]*)>((?:[^<"]|"[^"]*")*)/g;
const LONGEST_HEADER = 16_000;
const LONGEST_FACT = 2000;

/** What a reply's headers say about further pages, which the model cannot otherwise see. */
export function pagingOf(headers: Headers): { note?: string; nextLink?: string } {
  // Most replies have no paging header. One pass over the names rules that out faster than a `get` for each, which is a
  // call into the runtime.
  let hasAny = false;
  headers.forEach((_value, name) => {
    hasAny ||= PAGING_HEADERS.has(name);
  });
  if (!hasAny) return {};
  const facts = FACTS.map(([fact, names]) => [fact, names.map((name) => headers.get(name)).find(Boolean)]);
  const nextLink = nextIn(headers.get("link") ?? "");
  const shown = [...facts, ["next link", nextLink]].flatMap(([fact, value]) =>
    value ? `${fact} ${value.length > LONGEST_FACT ? "(too long to show)" : value}` : [],
  );
  return { note: shown.length === 0 ? undefined : `Paging: ${shown.join("; ")}`, nextLink };
}

/**
 * The URL of the next page in a Link header. By RFC 8288, `rel` may be bare or quoted, and may list several relations.
 */
function nextIn(header: string): string | undefined {
  for (const [, target, parameters = ""] of header.slice(0, LONGEST_HEADER).matchAll(LINK)) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? [];
    if ((quoted ?? bare ?? "").toLowerCase().split(/\s+/).includes("next")) return target;
  }
  return undefined;
}
