/** Everything that we issue starts with this, so that even an expired one is never mistaken for an upstream's key. */
export const OUR_PREFIX = "tw_";

/** Whether a header can carry the key. Any other could not be sent upstream. */
export function isUsableKey(key: string): boolean {
  return /^[\x20-\x7e]{1,4096}$/.test(key);
}
