/**
 * The JavaScript that runs in the engine before a script does. The engine is given no function of ours: the script's calls
 * queue here, and `Machine` collects them as text. A script can tamper with what this uses, and gains nothing by that,
 * since all that comes out is treated as the model's own words.
 */
export const DRIVER = String.raw`(setup) => {
  const { parse, stringify } = JSON;
  const { at, seed, names } = parse(setup);

  Date.now = () => at;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [at], target),
    apply: (Real) => new Real(at).toString(),
  });
  let state = BigInt("0x" + seed);
  Math.random = () => {
    state = (state * 6364136223846793005n + 1442695040888963407n) & 0xffffffffffffffffn;
    return Number(state >> 11n) / 2 ** 53;
  };

  const plain = (_key, value) =>
    typeof value === "bigint" ? String(value)
    : value instanceof Set ? [...value]
    : value instanceof Map ? Object.fromEntries(value)
    : value instanceof Error ? { ...value, message: value.message }
    : value;
  let hasUnknowns = false;
  const sendable = (key, value) => {
    if (value instanceof Promise) throw new TypeError(key + " is a promise. Await it first.");
    if (typeof value !== "number" || Number.isFinite(value)) return plain(key, value);
    if (hasUnknowns) return "«computed from a reply»";
    throw new TypeError(key + " is " + value + ", which cannot be sent.");
  };

  let hasGuessed = false;
  const unseen = (value) => ((hasGuessed = true), value);
  const unknown = (path) => new Proxy(() => {}, {
    get: (_target, key) =>
      key === Symbol.toPrimitive || key === "toJSON" ? () => "«" + path + "»"
      : key === Symbol.iterator ? () => unseen([].values())
      : key === "then" || typeof key === "symbol" ? undefined
      : unknown(path + "." + key),
    apply: () => unseen(unknown(path)),
  });
  const foreseen = (known, write) => new Proxy(known, {
    get: (target, key) =>
      key in target || key === "then" || key === "toJSON" || typeof key === "symbol"
        ? target[key]
        : unknown("reply of write " + write + ": " + key),
  });

  const waiting = [];
  const stepOf = new WeakMap();
  let [asked, printed, answered, end] = [[], "", 0];
  const caller = (tool) => (args = {}) => new Promise((resolve, reject) => {
    const error = new Error();
    asked.push({ tool, args: stringify(args, sendable), stack: error.stack });
    waiting.push({ resolve, reject, error });
  });
  const isOffered = (key) => typeof key === "string" && names.includes(key);
  globalThis.tools = new Proxy({}, {
    get: (_target, key) => (typeof key === "symbol" || key === "then" || key === "toJSON" ? undefined : caller(key)),
    has: (_target, key) => isOffered(key),
    ownKeys: () => names,
    getOwnPropertyDescriptor: (_target, key) =>
      isOffered(key) ? { value: caller(key), enumerable: true, configurable: true } : undefined,
  });
  const print = (...values) => {
    if (printed.length > 4000) return;
    printed += values.map((value) => (typeof value === "string" ? value : stringify(value, plain))).join(" ") + "\n";
  };
  globalThis.console = { log: print, info: print, warn: print, error: print, debug: print };

  const unhandled = new Map();
  const faultOf = (error) => {
    const isError = error instanceof Error;
    const message = isError ? error.name + ": " + error.message : "It threw " + stringify(error, plain);
    return { error: message, stack: isError ? error.stack : "", step: isError ? stepOf.get(error) : undefined };
  };
  return {
    parse,
    track(...reason) {
      if (reason.length > 0) unhandled.set(this, reason[0]);
      else unhandled.delete(this);
    },
    where: () => new Error().stack,
    start(main) {
      main().then((value) => void (end = { value: stringify(value, plain) })).catch((error) => void (end = faultOf(error)));
    },
    answer({ data, next, error, write }) {
      const step = waiting[answered];
      waiting[answered++] = undefined;
      if (error) {
        stepOf.set(step.error, answered - 1);
        return step.reject(Object.assign(step.error, error));
      }
      if (next && typeof data === "object" && data) Object.defineProperty(data, "_next", { value: next });
      hasUnknowns ||= write > 0;
      step.resolve(write ? foreseen(data, write) : data);
    },
    collect() {
      const stray = unhandled.size > 0 ? faultOf(unhandled.values().next().value) : undefined;
      const news = stringify({ asked, end, stray, hasGuessed, printed: printed.slice(0, 4000) });
      asked = [];
      return news;
    },
  };
}`;
