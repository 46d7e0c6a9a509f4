// The cells in which a guard has nothing to judge. Each still runs, and checks what happens in the guard's place. A cell
// that the product fails does not belong here.

import { expect } from "vitest";
import type { Row } from "./cell.ts";
import { historyOf, refused, wentThrough } from "./checks.ts";
import { ROUTES } from "./routes.ts";
import { type ROWS, SECRETS } from "./rows.ts";

export interface Exemption {
  rows: (keyof typeof ROWS)[];
  routes: (keyof typeof ROUTES)[];
  because: string;
  /** Replaces parts of the row. Unless it says otherwise, the guard is tripped as usual. */
  instead: Row | ((row: Row) => Row);
}

const CANCELS = ["tasks/cancel", "toolweir_task cancelling"] as const;
const TASKS = ["tasks/update", "toolweir_task answering", ...CANCELS] as const;
const BUDGETS = [
  "max_daily_budget_per_campaign",
  "max_daily_budget_increase_pct",
  "max_lifetime_budget_per_campaign",
] as const;
const ON_ARGUMENTS = [
  "max",
  "min",
  "allowed",
  "blocked",
  "max_items",
  "max_change_pct",
  "confirm_above",
  "approve_above",
] as const;
const IRREVERSIBLE = ["confirm_irreversible", "approve_irreversible"] as const;

const goesThrough = { check: wentThrough };

/** The request goes through, and `more` holds as well. */
function goesThroughAnd(more: Row["check"]): Row {
  return {
    async check(ending) {
      wentThrough(ending);
      await more(ending);
    },
  };
}

const hasNoIdempotencyKey = goesThroughAnd(({ sent }) =>
  expect(sent[0]!.headers).not.toHaveProperty("idempotency-key"),
);

export const EXEMPTIONS: Exemption[] = [
  {
    rows: ["lock"],
    routes: ["undo", "another key's undo", "console"],
    because: "an undo puts back what the upstream had, which may include a field that no model may set",
    instead: goesThrough,
  },
  {
    rows: ["lock"],
    routes: ["later round", ...TASKS],
    because: "a remote tool is pinned whole, so none of its arguments is held back on its own",
    instead: goesThrough,
  },
  {
    rows: ["masks", "spelling", "validation"],
    routes: ["later round"],
    because: "a later round is bound to the arguments that its first round passed with, and is refused with any others",
    instead: ({ fields }) => ({
      fields: {},
      trip: ({ account }) => Object.assign(account.body, fields),
      check: refused("invalid_arguments", "Invalid or expired requestState"),
    }),
  },
  {
    rows: ["totals", "max_writes_per_hour", "max_calls_per_hour", "daily_total", "monthly_total"],
    routes: ["later round", ...TASKS],
    because: "a write is counted once, when its first request is admitted",
    instead: goesThrough,
  },
  {
    rows: ["masks", "spelling", "validation", "hide", "force"],
    routes: [...TASKS],
    because: "an answer or a cancellation carries none of the tool's arguments",
    instead: {
      fields: {},
      ...goesThroughAnd(({ sent }) => expect(sent[0]!.text).not.toMatch(/arguments|quantity/)),
    },
  },
  {
    rows: ["repeat"],
    routes: [...TASKS],
    because: "an answer names its question and a cancellation names its task, so a second copy starts no second write",
    instead: goesThrough,
  },
  {
    rows: ["idempotencyHeader"],
    routes: [...TASKS],
    because:
      "the key belongs to the request that started the task, and a server that saw it again could answer with that first reply",
    instead: hasNoIdempotencyKey,
  },
  {
    rows: ["hooks", ...ON_ARGUMENTS, ...BUDGETS],
    routes: [...CANCELS],
    because: "a cancellation spends nothing, and a task that is over a limit must be able to stop",
    instead: goesThrough,
  },
  {
    rows: ["masks", "validation"],
    routes: ["undo", "another key's undo", "console"],
    because: "a reversal with such arguments is dropped when it is captured, which leaves nothing to send",
    instead: { check: refused("policy", "cannot be undone: no reversal was recorded") },
  },
  {
    rows: [
      "confirmation",
      "confirm_operations",
      "approve_operations",
      "confirm_above",
      "approve_above",
      ...IRREVERSIBLE,
    ],
    routes: ["console"],
    because: "the button is itself a person's confirmation of the request shown beside it",
    instead: goesThrough,
  },
  {
    rows: ["freeze", "rate", "read_only", "write_hours", "max_writes_per_hour", "max_calls_per_hour"],
    routes: ["console"],
    because: "these are there to stop or slow agents, and the owner must be able to clean up after one",
    instead: goesThrough,
  },
  {
    rows: ["repeat"],
    routes: ["console"],
    because: "a form that is sent again gets its first answer, and reaches no guard",
    instead: {
      check({ sent, answer }) {
        expect([sent, answer.isError]).toEqual([[], false]);
        expect(answer.text).toContain("This was undone by");
      },
    },
  },
  {
    rows: ["freeze"],
    routes: [...CANCELS],
    because: "a freeze is there to stop things, and so is a cancellation",
    instead: goesThrough,
  },
  {
    rows: ["selectors"],
    routes: ["console"],
    because: "selectors narrow an MCP connection, and the console has none",
    instead: goesThrough,
  },
  {
    rows: ["redaction of a reply"],
    routes: ["console"],
    because: "the console does not show a successful reply",
    instead: goesThroughAnd(({ answer }) => {
      for (const said of ["from the upstream", ...Object.values(SECRETS)]) expect(answer.text).not.toContain(said);
    }),
  },
  {
    rows: ["undo_own_only"],
    routes: (Object.keys(ROUTES) as (keyof typeof ROUTES)[]).filter((route) => route !== "another key's undo"),
    because: "only an agent can undo a write that is not its own",
    instead: goesThrough,
  },
  {
    rows: [...IRREVERSIBLE],
    routes: ["later round", ...TASKS],
    because: "whether a write can be undone is judged when it begins",
    instead: goesThrough,
  },
  {
    rows: [...IRREVERSIBLE],
    routes: ["undo", "another key's undo"],
    because: "an undo is itself the way back",
    instead: goesThrough,
  },
  {
    rows: ["allowed_operations"],
    routes: ["lookup"],
    because: "the list says what a caller may choose, and the connector's code chose the lookup",
    instead: goesThrough,
  },
  {
    rows: ["rate"],
    routes: ["lookup"],
    because: "a lookup is part of a call that has been counted already",
    instead: goesThrough,
  },
  {
    rows: ["selectors"],
    routes: ["lookup"],
    because: "a lookup's data goes to a guard or a hook, and selectors choose only what the caller gets",
    instead: goesThrough,
  },
  {
    rows: [
      "masks",
      "repeat",
      "freeze",
      "staleRules",
      "read_only",
      "write_hours",
      "max_writes_per_hour",
      "max_change_pct",
      ...IRREVERSIBLE,
      ...BUDGETS,
    ],
    routes: ["lookup"],
    because: "a lookup is always a read, and this guards writes",
    instead: goesThrough,
  },
  {
    rows: ["idempotencyHeader"],
    routes: ["lookup"],
    because: "a lookup is always a read, and only a write has a key",
    instead: hasNoIdempotencyKey,
  },
  {
    rows: ["on record before it is sent"],
    routes: ["lookup"],
    because: "a lookup is always a read, and a read leaves no record",
    instead: goesThroughAnd(async (ending) => expect(await historyOf(ending)).toEqual([])),
  },
];
