import type { Auth, ConnectorConfig } from "../../core/config/types.ts";
import { BRIDGE_HEADERS, bridgePath } from "../../core/local-bridge.ts";
import { listRemote, type RemoteListing } from "../remote-tools.ts";
import { ProgramBridge } from "./bridge.ts";
import type { PoolSettings } from "./pool.ts";
import { Unavailable } from "./program.ts";

const TENANT = "command-line";

/** Starts a program, lists its tools through the bridge as the Worker would, and ends it. */
export async function listProgram(
  connector: ConnectorConfig,
  auth: Auth,
  settings: PoolSettings,
): Promise<RemoteListing> {
  const bridge = new ProgramBridge();
  const { pool, token } = bridge;
  try {
    pool.configure(settings);
    const program = await pool.programFor({ tenant: TENANT, connector: connector.id, isVouched: true, variables: {} });
    await program?.running({});
    const mcp = (await bridge.origin) + bridgePath("servers", connector.id);
    const headers = { authorization: `Bearer ${token}`, [BRIDGE_HEADERS.tenant]: TENANT };
    const listing = await listRemote({ ...connector, mcp, headers }, auth, undefined, pool.secrets);
    return "problem" in listing ? { problem: "the program listed no tools", wantsKey: false } : listing;
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    return { problem: error.message.replace(/^The/, "the").replace(/\.$/, ""), wantsKey: false };
  } finally {
    await bridge.close();
  }
}
