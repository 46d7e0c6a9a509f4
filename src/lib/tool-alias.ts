// Model APIs take tool names of up to 64 letters, digits, `_` and `-`, and one other name fails the whole request.
// People write aliases in rules and selectors, so the alias of a given name can never change.

const SAFE = /^[\w-]{1,64}$/;
/** A name that is too long keeps its start, which holds any prefix, and its end, which often holds its verb. */
const HEAD = 32;
const TAIL = 24;

export function isSafeName(name: string): boolean {
  return SAFE.test(name);
}

/** `orchard.trees.count` becomes `orchard_trees_count`. A name that would lose letters gets `hashedAliasOf`. */
export function aliasOf(name: string): string {
  const plain = withoutAccents(name);
  const alias = underscored(plain);
  return /^[ -~]+$/.test(plain) && isSafeName(alias) ? alias : hashedAliasOf(name);
}

/** An alias that ends in a hash of the name, and so does not depend on which other names there are. */
export function hashedAliasOf(name: string): string {
  const whole = underscored(withoutAccents(name)).replace(/_$/, "") || "tool";
  const stem = whole.length > HEAD + TAIL + 1 ? `${whole.slice(0, HEAD)}_${whole.slice(-TAIL)}` : whole;
  return `${stem}_${shortHash(name)}`;
}

function withoutAccents(name: string): string {
  return name.normalize("NFKD").replace(/\p{M}/gu, "");
}

function underscored(name: string): string {
  return name.replace(/[^\w-]+/g, "_");
}

/** Six hex digits of FNV-1a. Web Crypto's hashes are asynchronous, and this one guards no secret. */
function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  return (((hash >>> 24) ^ hash) & 0xffffff).toString(16).padStart(6, "0");
}
