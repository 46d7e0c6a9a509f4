import { RemoteConnector } from "./connectors/remote/index.ts";
import { RestConnector } from "./connectors/rest/connector.ts";
import type { Catalog, CatalogConnector } from "./core/catalog.ts";
import { takesCallerKey } from "./core/config/credentials.ts";
import { DEFAULT_LIMITS } from "./core/config/limits.ts";
import type { Config, ConnectorConfig, Surface } from "./core/config/types.ts";
import type { Connector } from "./core/connector.ts";
import type { Deployment } from "./core/scope.ts";
import { BuiltinConnector } from "./pipeline/tools/connector.ts";
import { history } from "./pipeline/tools/history.ts";
import { run } from "./pipeline/tools/run.ts";
import { task } from "./pipeline/tools/task.ts";
import { undo } from "./pipeline/tools/undo.ts";

/** Several clients stop at 40 tools. */
const MOST_DIRECT_TOOLS = 40;

/** Puts the parts together. This runs at start-up, so it parses no schema. */
export function createDeployment(config: Config, catalog: Catalog): Deployment {
  const connectors = config.connectors.map((connector, index) => {
    const compiled = catalog.connectors[index];
    if (compiled?.id !== connector.id) throw new Error("The catalog is from another config. Run `toolweir build`.");
    return createConnector(connector, compiled);
  });
  return {
    config,
    catalog,
    limits: { ...DEFAULT_LIMITS, ...config.limits },
    surface: surfaceOf(config, catalog),
    connectors: [...connectors, new BuiltinConnector([history, undo, task, ...(config.scripts ? [run] : [])])],
    callerConnector: connectors.find((connector) => takesCallerKey(connector.config, config.connectors)),
  };
}

function createConnector(config: ConnectorConfig, compiled: CatalogConnector): Connector {
  return new (config.mcp === undefined ? RestConnector : RemoteConnector)(config, compiled);
}

function surfaceOf({ surface, connectors }: Config, catalog: Catalog): Surface {
  const tools = catalog.connectors.flatMap((connector) => connector.tools.filter(({ isHeld }) => !isHeld)).length;
  return (
    surface ??
    connectors.find((connector) => connector.surface)?.surface ??
    (tools > MOST_DIRECT_TOOLS ? "lean" : "direct")
  );
}
