// QuickJS checks for an interrupt only between its own instructions, so one call of a built-in could hold an isolate for
// minutes. This rewrites its WebAssembly so that every loop and every call pays from a counter, whatever it is part of.

import { FIRST_PAGES, FUEL_EXPORT } from "../../core/engine.ts";
import { countIn, integer, joined, Reader, SECTION, sized, withMore, withSections } from "./wasm.ts";

const [LOOP, BRANCH_TABLE, PREFIXED] = [0x03, 0x0e, 0xfc];
const [MEMORY_COPY, MEMORY_FILL] = [10, 11];
const [GLOBAL_GET, GLOBAL_SET, CONSTANT, SUBTRACT, SHIFT_RIGHT] = [0x23, 0x24, 0x41, 0x6b, 0x76];
/** `i32.const 0`, `i32.lt_s`, `if`, `unreachable`, `end`. */
const TRAP_IF_NEGATIVE = [CONSTANT, 0, 0x48, 0x04, 0x40, 0x00, 0x0b];
/** A mutable i32 that starts at 2^21, which pays for the module's own start function. */
const NEW_GLOBAL = [0x7f, 1, CONSTANT, 0x80, 0x80, 0x80, 1, 0x0b];

/** Ranges of opcodes, with how many integers and then how many plain bytes follow each. */
const OPERANDS: [from: number, to: number, integers: number, bytes?: number][] = [
  [0x00, 0x01, 0],
  [0x02, 0x04, 1],
  [0x05, 0x05, 0],
  [0x0b, 0x0b, 0],
  [0x0c, 0x0d, 1],
  [0x0f, 0x0f, 0],
  [0x10, 0x10, 1],
  [0x11, 0x11, 2],
  [0x1a, 0x1b, 0],
  [0x20, 0x24, 1],
  [0x28, 0x3e, 2],
  [0x3f, 0x42, 1],
  [0x43, 0x43, 0, 4],
  [0x44, 0x44, 0, 8],
  [0x45, 0xc4, 0],
];
/** By the number after the prefix: eight conversions, then `memory.init`, `data.drop`, `memory.copy` and `memory.fill`. */
const PREFIXED_OPERANDS = [0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 2, 1];

/** The same module with an exported counter of fuel. It traps when the counter falls below zero. */
export function metered(wasm: Uint8Array): Uint8Array {
  const fuel = countIn(wasm, SECTION.globals);
  return withSections(wasm, {
    [SECTION.imports]: withSmallerMemory,
    [SECTION.globals]: (globals) => withMore(globals, NEW_GLOBAL, NEW_GLOBAL),
    [SECTION.exports]: (exports) => withMore(exports, [...sized(Buffer.from(FUEL_EXPORT)), 3, fuel]),
    [SECTION.code](section) {
      const code = new Reader(section);
      const bodies = Array.from({ length: code.integer() }, () => sized(meteredBody(code.sized(), fuel)));
      return joined([integer(bodies.length), ...bodies]);
    },
  });
}

/** The module asks for 16 MB to begin with, most of which a short script never uses. */
function withSmallerMemory(imports: Uint8Array): Uint8Array {
  const reader = new Reader(imports);
  for (let left = reader.integer(); left > 0; left--) {
    reader.sized();
    reader.sized();
    const isMemory = reader.byte() === 2;
    // This is a function's type, or the flags of the memory's limits.
    reader.integer();
    if (!isMemory) continue;
    const before = imports.subarray(0, reader.at);
    reader.integer();
    return joined([before, integer(FIRST_PAGES), imports.subarray(reader.at)]);
  }
  throw new Error("The script engine imports no memory.");
}

function meteredBody(body: Uint8Array, fuel: number): Uint8Array {
  const scratch = fuel + 1;
  const pay = (cost: number[]): number[] => [
    ...[GLOBAL_GET, fuel, ...cost, SUBTRACT, GLOBAL_SET, fuel],
    ...[GLOBAL_GET, fuel, ...TRAP_IF_NEGATIVE],
  ];
  const reader = new Reader(body);
  const parts: (Uint8Array | number[])[] = [];
  let copied = 0;
  const insert = (at: number, code: number[]): void => {
    parts.push(body.subarray(copied, at), code);
    copied = at;
  };
  reader.skipIntegers(2 * reader.integer());
  insert(reader.at, pay([CONSTANT, 3]));
  while (!reader.isDone) {
    const start = reader.at;
    const [opcode, prefixed] = skipInstruction(reader);
    if (opcode === LOOP) insert(reader.at, pay([CONSTANT, 1]));
    // These two take a length from the top of the stack, and pay one unit for each 16 bytes.
    if (prefixed === MEMORY_COPY || prefixed === MEMORY_FILL)
      insert(start, [
        GLOBAL_SET,
        scratch,
        ...pay([GLOBAL_GET, scratch, CONSTANT, 4, SHIFT_RIGHT]),
        GLOBAL_GET,
        scratch,
      ]);
  }
  return joined([...parts, body.subarray(copied)]);
}

function skipInstruction(reader: Reader): [opcode: number, prefixed?: number] {
  const opcode = reader.byte();
  const prefixed = opcode === PREFIXED ? reader.integer() : undefined;
  const [, , usual, bytes = 0] = OPERANDS.find(([from, to]) => opcode >= from && opcode <= to) ?? [];
  const integers = opcode === BRANCH_TABLE ? reader.integer() + 1 : (PREFIXED_OPERANDS[prefixed ?? -1] ?? usual);
  // An instruction that is not known here might loop or copy without paying.
  if (integers === undefined) throw new Error(`The script engine has an instruction that is not metered: ${opcode}.`);
  reader.skipIntegers(integers);
  reader.at += bytes;
  return [opcode, prefixed];
}
