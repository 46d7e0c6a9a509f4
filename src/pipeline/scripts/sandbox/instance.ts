import type { QuickJSContext, QuickJSHandle, QuickJSSyncVariant } from "quickjs-emscripten-core";
import { FIRST_PAGES, FUEL_EXPORT, PAGE_BYTES, TRACK_EXPORT } from "../../../core/engine.ts";
import type { Held } from "../../../lib/shared-room.ts";
import { BOUNDS } from "../bounds.ts";

/** What a call out of the engine pays. Those for local time take far longer than a turn of a loop. */
const IMPORT_COST = 300;

/** One QuickJS in a memory of its own. Nothing in it is ever freed, since the whole of it is dropped. */
export interface Instance {
  context: QuickJSContext;
  fuel: { value: number };
  trackRejections(tracker: QuickJSHandle): void;
  /** Set once it has been refused memory: by its own bound, or because other scripts hold the rest. */
  shortage?: "own" | "shared";
}

export async function newInstance(engine: WebAssembly.Module, room: Held): Promise<Instance> {
  // These are loaded here, so that a Worker which runs no script does not pay for them at start-up.
  const [{ newQuickJSWASMModuleFromVariant, newVariant }, { default: variant }] = await Promise.all([
    import("quickjs-emscripten-core"),
    import("@jitl/quickjs-wasmfile-release-sync"),
  ]);
  const instance = {} as Instance;
  const wasmMemory = new WebAssembly.Memory({ initial: FIRST_PAGES, maximum: BOUNDS.memoryBytes / PAGE_BYTES });
  const grow = wasmMemory.grow.bind(wasmMemory);
  wasmMemory.grow = (pages) => {
    if (wasmMemory.buffer.byteLength + pages * PAGE_BYTES > BOUNDS.memoryBytes) instance.shortage ??= "own";
    if (!instance.shortage && !room.grow(pages * PAGE_BYTES)) instance.shortage = "shared";
    if (instance.shortage) throw new RangeError("There is no more memory.");
    return grow(pages);
  };
  const instantiateWasm = (
    imports: WebAssembly.Imports,
    done: (made: WebAssembly.Instance) => void,
  ): WebAssembly.Exports => {
    const made = new WebAssembly.Instance(engine, withCosts(imports, instance));
    instance.fuel = made.exports[FUEL_EXPORT] as Instance["fuel"];
    instance.trackRejections = (tracker) => {
      const { ctx } = instance.context as unknown as { ctx: { value: number } };
      (made.exports[TRACK_EXPORT] as (...pointers: number[]) => void)(ctx.value, tracker.value);
    };
    done(made);
    return made.exports;
  };
  const options = { wasmMemory, emscriptenModule: { instantiateWasm, print() {}, printErr() {} } };
  const module = await newQuickJSWASMModuleFromVariant(newVariant(variant as unknown as QuickJSSyncVariant, options));
  instance.context = module.newRuntime({ maxStackSizeBytes: BOUNDS.stackBytes }).newContext();
  return instance;
}

function withCosts(imports: WebAssembly.Imports, instance: Instance): WebAssembly.Imports {
  for (const group of Object.values(imports)) {
    for (const [name, original] of Object.entries(group)) {
      if (typeof original !== "function") continue;
      group[name] = (...args: unknown[]): unknown => {
        instance.fuel.value -= IMPORT_COST;
        return original(...args);
      };
    }
  }
  return imports;
}
