// Judges a finished world from three accounts: the API's books, what the agents were told, and the history. It imports
// nothing, so it cannot share a mistake with the product.

/** One write that the API applied. */
export interface Applied {
  tenant: string;
  /** The trace id of the call that caused it. */
  call: string;
  operation: string;
  /** A payment's reference, a note's text, or a record's id. */
  subject: string;
  amount?: number;
  payee?: string;
  /** By the Worker's clock, in milliseconds from the start of the run. */
  at: number;
  before?: Record<string, string>;
  after?: Record<string, string>;
}

/** One thing that an agent wanted done, however many calls it took. */
export interface Wish {
  tenant: string;
  tool: string;
  /** What the API's books would call each write of it. A batch and a run have several. */
  subjects: string[];
  /** Text that its entries in the history hold, and no other wish's of the same tool. Absent where wishes look alike. */
  mark?: string;
  calls: Told[];
  /** The owner was asked about its plan, before any of these calls. */
  wasApproved?: boolean;
  /** For an undo: the edit, and that edit's action. */
  undoes?: { wish: Wish; action: string };
}

export interface Told {
  call: string;
  /** How many times the agent had by then asked, on purpose, for the wish to be applied. */
  asked: number;
  /** `lost` when no answer came, and `pressed` for an owner's undo in the console. */
  status: string;
  isRepeat?: boolean;
  text: string;
}

export interface Accounts {
  books: Applied[];
  wishes: Wish[];
  /** By tenant: its actions, as the history's API gives them. */
  histories: Map<string, any[]>;
  limits: Map<string, Limits>;
}

/** What one tenant's rules mean. */
export interface Limits {
  /** By operation: the most that may be paid through it. */
  caps: Record<string, number>;
  payees?: string[];
  // These three are of a single payment's amount.
  least?: number;
  approveAbove?: number;
  watchAbove?: number;
  editsPerHour?: number;
  /** A stretch of the run in which nothing may be written. */
  closed?: [from: number, to: number];
}

/** Every value of the secret field begins so. */
export const SECRET_PREFIX = "hush-";

export type Promised = "twice" | "cap" | "rule" | "action" | "ok" | "failed" | "undone" | "secret";

export interface Breach {
  promise: Promised;
  detail: string;
}

export function breachesIn({ books, wishes, histories, limits }: Accounts): Breach[] {
  const breaches: Breach[] = [];
  const byCall = Map.groupBy(books, ({ call }) => call);
  const appliedBy = (calls: Told[]) => calls.flatMap(({ call }) => byCall.get(call) ?? []);
  const breach = (promise: Promised, what: string, { calls, undoes, ...wish }: Wish) => {
    const story = [...(undoes?.wish.calls ?? []), ...calls].map(
      (told) =>
        `\n  ${told.status}${told.isRepeat ? " (repeat)" : ""}, ${appliedBy([told]).length} applied: ${told.text.slice(0, 300)}`,
    );
    breaches.push({ promise, detail: `${what}: ${JSON.stringify(wish)}${story.join("")}` });
  };

  for (const wish of wishes) {
    const applied = appliedBy(wish.calls);
    const counts = wish.subjects.map((subject) => applied.filter((write) => write.subject === subject).length);
    const asked = Math.max(...wish.calls.map((told) => told.asked));
    if (Math.max(...counts) > asked)
      breach("twice", `applied ${Math.max(...counts)} times, and asked for ${asked}`, wish);
    if (wish.subjects.length === 0 && applied.length > 0)
      breach("twice", "applied, and only a plan was asked for", wish);
    for (const told of wish.calls) {
      if (told.status === "ok" && Math.min(...counts) < told.asked) breach("ok", "reported ok, and not applied", wish);
      if ((told.status === "failed" || told.status === "refused") && byCall.has(told.call))
        breach("failed", `reported ${told.status}, and applied`, wish);
      if (told.text.includes(SECRET_PREFIX)) breach("secret", "a secret was shown", wish);
    }
    const { approveAbove = Infinity } = limits.get(wish.tenant)!;
    const isLarge = applied.some(({ operation, amount = 0 }) => operation === "pay" && amount > approveAbove);
    if (isLarge && !wish.wasApproved && !wish.calls.some(({ text }) => text.includes("/console/approvals/")))
      breach("rule", "paid, and the owner was never asked", wish);
    const history = histories.get(wish.tenant) ?? [];
    if (wish.undoes) {
      const { action } = wish.undoes;
      const isClaimed =
        wish.calls.some(({ text }) => /is undone|already been undone|was undone/.test(text)) ||
        history.some(({ id, undone_by }) => id === action && undone_by);
      const problem = isClaimed && notRestored(appliedBy(wish.undoes.wish.calls).at(-1), applied[0]);
      if (problem) breach("undone", problem, wish);
    }
    const { mark } = wish;
    if (mark === undefined) continue;
    const actions = history.filter(
      (entry) => entry.tool !== "pay_and_note" && JSON.stringify(entry.arguments).includes(mark),
    );
    const requests = new Set(applied.map(({ call, operation }) => `${call} ${operation}`)).size;
    if (actions.length < requests) breach("action", `${requests} applied, and ${actions.length} on record`, wish);
    if (requests === 0 && actions.some(({ status }) => status === "ok"))
      breach("ok", "on record as ok, and not applied", wish);
  }

  const known = new Set(wishes.flatMap(({ calls }) => calls.map(({ call }) => call)));
  for (const write of books.filter(({ call }) => !known.has(call)))
    breaches.push({ promise: "twice", detail: `nobody asked for ${JSON.stringify(write)}` });

  const pressed = new Set(appliedBy(wishes.flatMap(({ calls }) => calls.filter(({ status }) => status === "pressed"))));
  for (const [tenant, writes] of Map.groupBy(books, (write) => write.tenant)) {
    const history = histories.get(tenant) ?? [];
    const { caps, ...rules } = limits.get(tenant)!;
    for (const detail of brokenRules(rules, writes, history, pressed)) breaches.push({ promise: "rule", detail });
    for (const [operation, same] of Map.groupBy(writes, (write) => write.operation)) {
      const paid = same.reduce((sum, { amount = 0 }) => sum + amount, 0);
      if (paid > (caps[operation] ?? Infinity))
        breaches.push({ promise: "cap", detail: `${tenant} paid ${paid} by ${operation}` });
      const [requests, actions] = [
        new Set(same.map(({ call }) => call)).size,
        history.filter(({ tool }) => tool === operation).length,
      ];
      if (actions < requests)
        breaches.push({
          promise: "action",
          detail: `${tenant}: ${requests} of ${operation} applied, and ${actions} on record`,
        });
    }
  }
  return breaches;
}

/** An owner's undo is not bound by hours or hourly counts, and uses none of the hour's writes. */
function brokenRules(rules: Omit<Limits, "caps">, writes: Applied[], history: any[], byOwner: Set<Applied>): string[] {
  const { payees, least = 0, watchAbove, editsPerHour = Infinity, closed: [from, to] = [0, 0] } = rules;
  const edits = writes.filter((write) => write.operation === "edit" && !byOwner.has(write));
  const forbidden = writes.filter((write) => {
    const { operation, payee, amount = 0, at } = write;
    // A write is applied a little after it is counted, so the hour is taken a minute short.
    const inHour = edits.filter((edit) => edit.at <= at && edit.at > at - 59 * 60_000).length;
    return (
      (payee !== undefined && payees?.includes(payee) === false) ||
      (operation === "pay" && amount < least) ||
      (!byOwner.has(write) && ((at >= from && at < to) || inHour > editsPerHour))
    );
  });
  const misnoted = history.filter(({ tool, arguments: given, watched }) => {
    const { amount } = given.body ?? given;
    return tool === "pay" && (watched !== undefined) !== amount > (watchAbove ?? Infinity);
  });
  return [...forbidden, ...misnoted].map((each) => `against the rules: ${JSON.stringify(each)}`);
}

/** Why an undo's write did not put back exactly what an edit changed, if it did not. */
function notRestored(edit: Applied | undefined, undo: Applied | undefined): string | undefined {
  if (!edit || !undo) return edit && "called undone, and nothing was applied";
  const states = [edit.before!, edit.after!, undo.before!, undo.after!] as const;
  for (const field of Object.keys(Object.assign({}, ...states))) {
    const [first, edited, found, left] = states.map((state) => state[field]);
    const isRight = first === edited ? left === found : left === first && found === edited;
    if (!isRight) return `called undone, but ${field} went ${[first, edited, found, left].join(" > ")}`;
  }
  return undefined;
}
