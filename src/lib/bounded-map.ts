/** A map that forgets its oldest entries, so that an isolate's memory does not grow with the number of tenants. */
export class BoundedMap<K, V> extends Map<K, V> {
  readonly #capacity: number;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  override set(key: K, value: V): this {
    this.delete(key);
    if (this.size >= this.#capacity) this.delete(this.keys().next().value as K);
    return super.set(key, value);
  }
}
