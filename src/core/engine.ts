// What the build, which prepares the script engine, and the Worker, which runs it, must agree on.

/** The exported global from which the engine pays for its work. */
export const FUEL_EXPORT = "fuel";
export const PAGE_BYTES = 65_536;
/** The engine's data and stack, and a little heap. */
export const FIRST_PAGES = 96;
