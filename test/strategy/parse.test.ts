import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RULE_KINDS } from "../../src/strategy/kinds.ts";
import { parseStrategy } from "../../src/strategy/parse.ts";

const under = (lines: string) => `## Guardrails\n${lines}\n`;

function rulesOf(text: string) {
  const { strategy, problems } = parseStrategy(text);
  expect(problems).toEqual([]);
  return strategy.rules.map(({ line: _line, ...rule }) => rule);
}

const HOURLY = { key: "max_writes_per_hour", limit: 200 };
const BLOCKED = { key: "blocked_operations", patterns: ["delete_account", "admin_*"] };
const MAX = { key: "max", target: "refund.body.amount", limit: 100 };

test.each(Object.entries(RULE_KINDS))("the console's example of %s is such a rule", (key, { example }) => {
  expect(rulesOf(under(`- ${example}`))).toMatchObject([{ key }]);
});

test("reads every kind of rule, with its line, and the titles of the sections", () => {
  const text = `## Goals
Spend carefully until March.

## Guardrails
- blocked_operations: delete_account, admin_*
- confirm_operations: refund_order
- read_only: false
- max_writes_per_hour: 200
- max_daily_budget_per_campaign: 500
- max_daily_budget_increase_pct: 20
- max_lifetime_budget_per_campaign: 10,000
- max(refund.body.amount): 100
- daily_total(refund.body.amount): 1,000
- max_writes_per_hour: 300
`;
  expect(parseStrategy(text)).toEqual({
    problems: [],
    strategy: {
      sections: ["Goals", "Guardrails"],
      rules: [
        { line: 5, ...BLOCKED },
        { line: 6, key: "confirm_operations", patterns: ["refund_order"] },
        { line: 7, key: "read_only", on: false },
        { line: 8, ...HOURLY },
        { line: 9, key: "max_daily_budget_per_campaign", limit: 500 },
        { line: 10, key: "max_daily_budget_increase_pct", limit: 20 },
        { line: 11, key: "max_lifetime_budget_per_campaign", limit: 10_000 },
        { line: 12, ...MAX },
        { line: 13, key: "daily_total", target: "refund.body.amount", limit: 1000 },
        { line: 14, ...HOURLY, limit: 300 },
      ],
    },
  });
});

describe("reads it as people type it", () => {
  test.each<[string, object]>([
    ...["* ", "+ ", "1. ", "12) ", "• ", "– ", "-", "\t- ", "> - ", "- [x] ", "", "-\u00a0"].map(
      (bullet): [string, object] => [`${bullet}max_writes_per_hour: 200`, HOURLY],
    ),
    ...[
      "MAX_WRITES_PER_HOUR: 200",
      "Max writes per hour : 200",
      "maxWritesPerHour=200",
      "**max_writes_per_hour**: **200**",
      "**max_writes_per_hour:** 200",
      "**`max_writes_per_hour`**: `200`",
      "`max_writes_per_hour: 200`",
      "max\\_writes\\_per\\_hour:\u00a0200\u200b",
      "max_writes_per_hour: 200 # was: 500",
      "max_writes_per_hour: 200 // was 500",
      "max_writes_per_hour: 200 <!-- was\n500 -->",
      "max_writes_per_hour: 200/hour",
      'max_writes_per_hour: "200".',
    ].map((rule): [string, object] => [`- ${rule}`, HOURLY]),
    ...[
      " `delete_account`, `admin_*`",
      ' ["delete_account", "admin_*"]',
      " **delete_account**; admin\\_\\*,",
      " delete_account, # for good\n  admin_*",
      " delete_account\n  admin_*",
      "\n  - delete_account # for good\n  - admin_*",
      " [\n  delete_account,\n  admin_*\n  ]",
    ].map((names): [string, object] => [`- blocked_operations:${names}`, BLOCKED]),
    ["- **blocked_operations: delete_account, admin_***", BLOCKED],
    ["- **blocked_operations:**\n  - delete_account\n  - admin_*", BLOCKED],
    ["- **blocked_operations**: *_account, *admin*", { ...BLOCKED, patterns: ["*_account", "*admin*"] }],
    ["- blocked_operations: none", { ...BLOCKED, patterns: [] }],
    ["- MAX ( `refund.body.amount` ) : $100", MAX],
    ["- **max(refund.body.amount):** 100", MAX],
    ["- `max(refund.body.amount)`: 100", MAX],
    ["- Read-only: YES", { key: "read_only", on: true }],
    ["- read_only: off", { key: "read_only", on: false }],
    ["- max_daily_budget_increase_pct: 12.5 %", { key: "max_daily_budget_increase_pct", limit: 12.5 }],
  ])("%j", (lines, rule) => expect(rulesOf(under(lines))).toEqual([rule]));

  test.each(
    Object.entries({
      $500: 500,
      "€ 500": 500,
      "500 EUR": 500,
      "US$1,000.50": 1000.5,
      "1_000": 1000,
      "1\u202f000\u202f000": 1e6,
      "1'000": 1000,
      "0.125": 0.125,
      "1.5": 1.5,
      "0": 0,
    }),
  )("the amount %s", (written, limit) => {
    expect(rulesOf(under(`- max(refund.body.amount): ${written}`))).toEqual([{ ...MAX, limit }]);
  });

  test.each([
    "\ufeff## Guardrails\r\n@\r\n",
    "## Goals\rSave.\r## Guardrails\r@",
    "# GUARDRAILS #\n@",
    "##Guardrails\n@",
    "#### 2. **Guard rails** 🚧:\n@",
    "## Guardrails for production\n@",
    "**Guardrails**\n@",
    "Guardrails\n----------\n@\n---\n\nNotes\n-----\n- Be kind",
    "---\ntitle: Ours\n---\n## Guardrails\n@",
    "## Guardrails\n### Rates\n#### Hourly\n@\n## Notes\n- Be kind",
    "## Guardrails\n## Notes\n## Guardrails\n@",
    "## Guardrails\n```yaml\n# Rates\n@\n```",
    "```markdown\n## Guardrails\n@\n```",
    "## Guardrails\n# - read_only: true\n// - read_only: true\n<!--\n- read_only: true\n-->\n@",
    "## Guardrails\nNote: finance reviews these (monthly).\nWe keep max_writes_per_hour low.\n@\n  Ask before raising it.",
    "## Goals\n- Read only: the finance team\n- Max: our CFO\n- target_cpa: 40\n## Guardrails\n@",
  ])("the layout %j", (layout) => {
    expect(rulesOf(layout.replace("@", "- max_writes_per_hour: 200"))).toEqual([HOURLY]);
  });
});

describe("never skips a rule in silence", () => {
  test.each([
    ["- max_write_per_hour: 200", "Did you mean max_writes_per_hour?"],
    ["blocked_operatons: a", "Did you mean blocked_operations?"],
    ["- daily_totl(a.b): 1", "Did you mean daily_total?"],
    ["- colour: blue", "The rules are allowed_operations, "],
    ["- constructor: 1", "is not a rule"],
    ["spend_cap: a lot", "is not a rule"],
    ["Biggest refund: $100", "is not a rule"],
    ["- Never refund more than 100", "nothing would enforce it"],
    ["- max_writes_per_hour 200", "key: value"],
    ["blocked_operations delete_account", "key: value"],
    ["delete_account, admin_*", "key: value"],
    ["Set max_writes_per_hour to 200.", "key: value"],
    ["| read_only | true |", "key: value"],
    ["- [ ] read_only: true", "Did you mean read_only?"],
    ["### read_only: true", "as a bullet"],
    ["- read_only:", "has no value"],
    ["- read_only: maybe", "neither true nor false"],
    ["- read_only(orders): true", "nothing in brackets"],
    ["- blocked_operations: # later", "has no value"],
    ["- blocked_operations: a and b", "Separate names with commas"],
    ["- max: 5", "needs an argument"],
    ["- max(refund): 5", "one tool and one argument"],
    ["- max(a.b): 1,5", "Write 1.5 or 15."],
    ["- max(a.b): 0,500", "ambiguous"],
    ["- max(a.b): 1.000", "Write 1000 or 1."],
    ["- max(a.b): 1.000,50", "ambiguous"],
    ["- max(a.b): 10 20", "ambiguous"],
    ["- max(a.b): $2.5k", "Did you mean 2500?"],
    ["- max(a.b): -5", "negative"],
    ["- max(a.b): 99999999999999999999", "too large"],
    ...["20%", "1e3", "0x10", "Infinity", "10²", "$", "5 or 6"].map((n) => [`- max(a.b): ${n}`, "not a number"]),
    ["- max_writes_per_hour: 2.5", "whole number"],
    ["- max_writes_per_hour: 200 per day", "not a number"],
    ["- max_daily_budget_increase_pct: $20", "not a number"],
    ["<!-- later\n- read_only: true", "never closed"],
  ])("%j", (lines, said) => {
    expect(parseStrategy(under(lines)).problems).toEqual([{ line: 2, message: expect.stringContaining(said) }]);
  });

  test.each([
    ["- read_only: true", 1, "before any heading"],
    ["## Limits\r\n\r\nmax(a.b): 5", 3, 'under "Limits" (line 1)'],
    ["## Goals\n- max_write_per_hour: 5", 2, "Move it under ## Guardrails"],
    ["## Goals\n- Blocked operations:\n  - delete_account", 2, "Move it under ## Guardrails"],
    ["## Guardrails\n# rates\n- read_only: true", 3, 'under "rates" (line 2)'],
    ["## Notes\n```\n## Guardrails\n- read_only: true\n```", 4, 'under "Notes"'],
    ["## Gaurdrails\n- read_only: true", 1, "Did you mean Guardrails?"],
    [Buffer.from(under("- read_only: true"), "utf16le").toString(), 1, "Save it as UTF-8"],
  ])("%j", (text, line, said) => {
    expect(parseStrategy(text).problems).toEqual([{ line, message: expect.stringContaining(said) }]);
  });

  test("a rule with any one character changed is a rule or a problem", async () => {
    const rule = fc.constantFrom("- read_only: true", "max_writes_per_hour: 200", "* daily_total(a.b): 1,000");
    const typed = fc.constantFrom("", ..."ax1 _-*:(),.`");
    await fc.assert(
      fc.property(rule, fc.nat(), typed, (line, position, character) => {
        const at = position % line.length;
        const { strategy, problems } = parseStrategy(under(line.slice(0, at) + character + line.slice(at + 1)));
        expect(strategy.rules.length + problems.length).toBe(1);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe("on hostile input", () => {
  const PIECES = [
    ..."#*_`~-:=()[],.$%|>\\ \n\r1a",
    "<!--",
    "-->",
    "```",
    "\n- ",
    "max",
    "read_only",
    "blocked_operations:",
  ];

  test("it never throws, and every limit is a usable number", async () => {
    const text = fc.array(fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary" })), { size: "medium" });
    await fc.assert(
      fc.property(text, fc.constantFrom("", "- max(a.b): "), (pieces, start) => {
        for (const rule of parseStrategy(under(start + pieces.join(""))).strategy.rules) {
          if ("limit" in rule) expect(rule.limit).toSatisfy((limit: number) => Number.isFinite(limit) && limit >= 0);
        }
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  test("long runs are read, and the report stays short", () => {
    for (const start of ["", "## ", "- max(a.b): ", "- blocked_operations: "]) {
      for (const piece of PIECES) {
        const { problems } = parseStrategy(under(`${start}${piece.repeat(100_000 / piece.length)}!\``));
        expect(JSON.stringify(problems).length).toBeLessThan(20_000);
      }
    }
  });
});
