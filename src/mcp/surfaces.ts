import type { Surface } from "../core/config/types.ts";
import type { Scope } from "../core/scope.ts";
import { direct } from "./direct.ts";
import { lean } from "./lean/surface.ts";
import type { ToolSurface } from "./surface.ts";

const SURFACES: Record<Surface, ToolSurface> = { direct, lean };

export function surfaceOf({ selectors, deployment }: Pick<Scope, "selectors" | "deployment">): ToolSurface {
  return SURFACES[selectors.surface ?? deployment.surface];
}
