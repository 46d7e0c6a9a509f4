import type { Surface } from "../core/config/types.ts";
import { direct } from "./direct.ts";
import { lean } from "./lean/surface.ts";
import type { ServerSetup, ToolSurface } from "./surface.ts";

const SURFACES: Record<Surface, ToolSurface> = { direct, lean };

export function surfaceOf({ selectors, deployment }: ServerSetup): ToolSurface {
  return SURFACES[selectors.surface ?? deployment.surface];
}
