// As one file, these load the Worker once and can run beside the other projects' files.

import { describe } from "vitest";

const files = (import.meta as any).glob("./*.test.ts") as Record<string, () => Promise<unknown>>;
for (const [name, load] of Object.entries(files)) describe(name, async () => void (await load()));
