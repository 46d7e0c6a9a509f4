import { createHash } from "node:crypto";
import type { ConnectorConfig } from "../../core/config/types.ts";
import { RESERVED_NAME } from "../../core/own-names.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { UserError } from "../user-error.ts";
import { rulesOf } from "./selection.ts";
import { shortNames } from "./short-names.ts";

const LONGEST = 48;
const FILLER = /^(?:a|an|the|by|for|of|id|v\d+)$/;
const BARE_VERBS = new Set(
  `get list create update delete remove add set put post patch read find search fetch retrieve show index destroy edit
  save query test retry revoke regenerate pause resume resolve resend release acquire acknowledge subscribe unsubscribe
  cancel enable disable start stop restore archive`.split(/\s+/),
);

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 6);
}

export function endsInHash({ name, route }: { name: string; route?: string }): boolean {
  return route !== undefined && name.endsWith(`_${shortHash(route)}`);
}

/** The tool names of a whole deployment. */
export class Names {
  readonly #owners = new Map<string, { connector: string; what: string; isKept?: true }>();

  /** Reserves a name that the operator chose. It is never altered, so a clash is an error. */
  claim(name: string, connector: string, what: string): void {
    const owner = this.#owners.get(name);
    const problem =
      (name.length > LONGEST && `is longer than ${LONGEST} characters`) ||
      (RESERVED_NAME.test(name) && "is reserved for toolweir's own tools") ||
      (owner && `is already that of ${owner.what} in connector "${owner.connector}"`);
    if (problem) throw new UserError(`Connector "${connector}", ${what}: the name ${name} ${problem}.`);
    this.#owners.set(name, { connector, what });
  }

  /** Reserves a name that a lock has, unless the config has given it to another tool. */
  keep(name: string, connector: string, what: string): void {
    if (!this.#owners.has(name) && isUsable(name)) this.#owners.set(name, { connector, what, isKept: true });
  }

  /**
   * Names the exposed operations. Where two want the same name, the shorter route keeps it. Short names are told apart
   * among all that are `described`, so that hiding one operation does not rename another. `locked` has names by route.
   */
  assign(
    operations: ApiOperation[],
    described: ApiOperation[],
    config: ConnectorConfig,
    { warn, locked }: { warn(text: string): void; locked: Map<string, string> },
  ): Map<string, string> {
    const names = new Map<string, string>();
    const { id: connector, prefix = "" } = config;
    // The name of a tool that has gone is free again.
    const kept = new Set<string>();
    for (const [name, owner] of this.#owners) {
      if (owner.isKept && owner.connector === connector && this.#owners.delete(name)) kept.add(name);
    }
    for (const { route } of operations) {
      const { name } = rulesOf(config, route);
      const earlier = locked.get(route) ?? "";
      if (name) names.set(route, prefix + name);
      else if (kept.has(earlier)) {
        this.claim(earlier, connector, route);
        names.set(route, earlier);
      }
    }
    const short = config.names === "short" ? shortNames(described, prefix, LONGEST - prefix.length) : undefined;
    const contenders = operations
      .filter(({ route }) => !names.has(route))
      .map((operation) => {
        const words = short?.get(operation.route);
        return { ...operation, ...(words ? { words, isDerived: false } : wantedWords(operation, prefix)) };
      })
      .sort((a, b) => +a.isDerived - +b.isDerived || a.key.length - b.key.length || (a.route < b.route ? -1 : 1));
    for (const { route, words } of contenders) {
      const wanted = fit(prefix, words, route, false);
      const owner = this.#owners.get(wanted);
      const options = [
        wanted,
        ...(owner?.connector === connector ? [] : [fit(prefix, [...wordsOf(connector), ...words], route, false)]),
        fit(prefix, words, route, true),
      ];
      const name = options.find((each) => !this.#owners.has(each)) ?? fit(prefix, words, connector + route, true);
      if (owner) {
        warn(
          `${route} is named ${name}, since ${wanted} is ${owner.what} in "${owner.connector}". Set name to choose.`,
        );
      }
      this.claim(name, connector, route);
      names.set(route, name);
    }
    return names;
  }
}

function isUsable(name: string): boolean {
  return /^[a-z0-9_]+$/.test(name) && name.length <= LONGEST && !RESERVED_NAME.test(name);
}

/** The default name, which depends on its own operation alone. */
function wantedWords({ id, method, key }: ApiOperation, prefix: string): { words: string[]; isDerived: boolean } {
  const words = wordsOf(id);
  const isBare = /^[a-z]+_\d+$/i.test(id) || BARE_VERBS.has(words.join("_").replace(/_?\d+$/, ""));
  if (words.length > 0 && !isBare && !RESERVED_NAME.test(prefix + words.join("_"))) return { words, isDerived: false };
  const path = wordsOf(key.replace(/^\/api(?=\/.)/, "").replace(/\{([^}]*)\}/g, " by $1 "));
  return { words: [...wordsOf(method), ...(path.length > 0 ? path : ["root"])], isDerived: true };
}

/** A name that is too long is abridged, and a hash of the route stands for what was lost. */
function fit(prefix: string, words: string[], route: string, isHashed: boolean): string {
  const whole = prefix + words.join("_");
  if (!isHashed && whole.length <= LONGEST) return whole;
  const suffix = `_${shortHash(route)}`;
  return prefix + abridge(words, LONGEST - prefix.length - suffix.length) + suffix;
}

/** Gives up filler and repeated words, then the earliest nouns, since the end of a name says the most. */
function abridge(words: string[], room: number): string {
  const fits = (list: string[]): boolean => list.join("_").length <= room;
  if (fits(words)) return words.join("_");
  const kept = [...new Set(words)].filter(
    (word, index) => index === 0 || !(FILLER.test(word) || words.includes(`${word}s`)),
  );
  while (kept.length > 3 && !fits(kept)) kept.splice(BARE_VERBS.has(kept[1] ?? "") ? 2 : 1, 1);
  return kept.join("_").slice(0, room).replace(/_$/, "");
}
