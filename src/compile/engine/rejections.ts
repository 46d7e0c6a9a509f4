// An error in an async function that nobody awaits would be lost, and its script would seem to have succeeded. QuickJS
// can report such errors, but this build leaves out JS_SetHostPromiseRejectionTracker. So this adds it, with a tracker
// that calls a JavaScript function.

import { TRACK_EXPORT } from "../../core/engine.ts";
import { countIn, integer, joined, Reader, SECTION, sized, withMore, withSections } from "./wasm.ts";

// These are facts of the exact version in package.json. The sandbox's tests fail if another one moves them.
const IMPORTED_FUNCTIONS = 19;
const QTS_CALL = 1155;
const OFFSET = { runtimeInContext: 16, tracker: 160, opaque: 164 };

const [I32, I64, FUNCTION] = [0x7f, 0x7e, 0x60];
const [GET, CONSTANT, IS_ZERO, CALL, DROP, END] = [0x20, 0x41, 0x45, 0x10, 0x1a, 0x0b];
/** Each with its alignment. An offset follows. */
const [LOAD, STORE, STORE_64] = [
  [0x28, 2],
  [0x36, 2],
  [0x37, 3],
] as const;
/** Addresses below the engine's own data, which begins at 1,024. QTS_Call takes every value by a pointer. */
const [PROMISE, REASON, ARGUMENTS] = [16, 24, 32];

/** Takes a context, a promise, a reason, whether it is now handled, and the function to call. */
const TRACKER_TYPE = [FUNCTION, 5, I32, I64, I64, I32, I32, 0];
const TRACKER = [
  ...[CONSTANT, PROMISE, GET, 1, ...STORE_64, 0],
  ...[CONSTANT, REASON, GET, 2, ...STORE_64, 0],
  ...[CONSTANT, ARGUMENTS, CONSTANT, REASON, ...STORE, 0],
  ...[GET, 0, GET, 4, CONSTANT, PROMISE, GET, 3, IS_ZERO, CONSTANT, ARGUMENTS, CALL, ...integer(QTS_CALL), DROP],
];

/** The same module with the export that `TRACK_EXPORT` describes. */
export function withRejectionTracker(wasm: Uint8Array): Uint8Array {
  const type = countIn(wasm, SECTION.types);
  const tracker = IMPORTED_FUNCTIONS + countIn(wasm, SECTION.functions);
  // A pointer to a function is its place in the table, which is made one longer.
  let place = 0;
  const inRuntime = (offset: number, value: number[]): number[] => [
    ...[GET, 0, ...LOAD, OFFSET.runtimeInContext],
    ...[...value, ...STORE, ...integer(offset)],
  ];
  const body = (code: number[]): number[] => [...sized(joined([[0], code, [END]]))];
  return withSections(wasm, {
    [SECTION.types]: (types) => withMore(types, TRACKER_TYPE, [FUNCTION, 2, I32, I32, 0]),
    [SECTION.functions]: (functions) => withMore(functions, integer(type), integer(type + 1)),
    [SECTION.tables](tables) {
      place = new Reader(tables.subarray(3)).integer();
      return joined([tables.subarray(0, 2), [0], integer(place + 1)]);
    },
    [SECTION.exports]: (exports) =>
      withMore(exports, [...sized(Buffer.from(TRACK_EXPORT)), 0, ...integer(tracker + 1)]),
    [SECTION.elements]: (elements) => withMore(elements, [0, CONSTANT, ...integer(place), END, 1, ...integer(tracker)]),
    [SECTION.code]: (code) =>
      withMore(
        code,
        body(TRACKER),
        body([...inRuntime(OFFSET.tracker, [CONSTANT, ...integer(place)]), ...inRuntime(OFFSET.opaque, [GET, 1])]),
      ),
  });
}
