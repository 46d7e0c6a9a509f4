import { someOf, UserError } from "../compile/user-error.ts";
import { programOf } from "../core/config/local.ts";
import type { Config } from "../core/config/types.ts";

const WHY = "a deployed Worker has no processes";

/** Refuses a config that only this machine can serve. */
export function requireDeployable({ connectors }: Config): void {
  const local = connectors.filter(programOf).map(({ id }) => `"${id}"`);
  if (local.length === 0) return;
  const subject = local.length === 1 ? "Connector %s is a local program" : "Connectors %s are local programs";
  throw new UserError(
    `${subject.replace("%s", someOf(local))} (mcp.command), and ${WHY}. Serve this config with toolweir dev or ` +
      "toolweir stdio, or give mcp the URL of a server that runs elsewhere.",
  );
}

export function refuseClientFile({ mcpConfig }: { mcpConfig?: string }): void {
  if (mcpConfig === undefined) return;
  throw new UserError(
    `--mcp-config cannot be deployed: that file holds local programs and your own keys, and ${WHY}. Serve it with ` +
      "toolweir dev or toolweir stdio.",
  );
}
