// As much of WebAssembly's binary format as changing the engine needs: chapter 5 of the core specification.

export const SECTION = { types: 1, imports: 2, functions: 3, tables: 4, globals: 6, exports: 7, elements: 9, code: 10 };

const PREAMBLE_BYTES = 8;

export class Reader {
  readonly #bytes: Uint8Array;
  at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get isDone(): boolean {
    return this.at >= this.#bytes.length;
  }

  byte(): number {
    return this.#bytes[this.at++] ?? 0;
  }

  /** In LEB128. Signed ones are only skipped, so their value does not matter. */
  integer(): number {
    const byte = this.byte();
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * this.integer();
  }

  skipIntegers(count: number): void {
    for (let left = count; left > 0; left--) this.integer();
  }

  /** A length, and that many bytes. */
  sized(): Uint8Array {
    const length = this.integer();
    this.at += length;
    return this.#bytes.subarray(this.at - length, this.at);
  }
}

export function integer(value: number): number[] {
  return value < 0x80 ? [value] : [0x80 + (value % 0x80), ...integer(Math.floor(value / 0x80))];
}

export function joined(parts: (Uint8Array | number[])[]): Uint8Array {
  return Buffer.concat(parts.map((part) => (Array.isArray(part) ? Uint8Array.from(part) : part)));
}

export function sized(bytes: Uint8Array): Uint8Array {
  return joined([integer(bytes.length), bytes]);
}

export function withMore(list: Uint8Array, ...entries: number[][]): Uint8Array {
  const reader = new Reader(list);
  return joined([integer(reader.integer() + entries.length), list.subarray(reader.at), ...entries]);
}

/** By their ids, in order. */
function sectionsOf(wasm: Uint8Array): Map<number, Uint8Array> {
  const reader = new Reader(wasm.subarray(PREAMBLE_BYTES));
  const sections = new Map<number, Uint8Array>();
  while (!reader.isDone) sections.set(reader.byte(), reader.sized());
  return sections;
}

/** The same module with other sections in place of some. */
export function withSections(
  wasm: Uint8Array,
  changes: Record<number, (section: Uint8Array) => Uint8Array>,
): Uint8Array {
  const sections = [...sectionsOf(wasm)].map(([id, section]) =>
    joined([[id], sized(changes[id]?.(section) ?? section)]),
  );
  return joined([wasm.subarray(0, PREAMBLE_BYTES), ...sections]);
}

/** How many entries a section lists. */
export function countIn(wasm: Uint8Array, id: number): number {
  return new Reader(sectionsOf(wasm).get(id) ?? new Uint8Array()).integer();
}
