// What the build, which prepares the script engine, and the Worker, which runs it, must agree on.

/** The exported global from which the engine pays for its work. */
export const FUEL_EXPORT = "fuel";
/**
 * The exported function that takes a context and a function. That is then called on each promise that is rejected with
 * no handler, with the reason, and again with nothing if the promise is given a handler later.
 */
export const TRACK_EXPORT = "trackRejections";
export const PAGE_BYTES = 65_536;
/** The engine's data and stack, and a little heap. */
export const FIRST_PAGES = 96;
