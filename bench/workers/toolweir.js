import catalog from "project/catalog.js";
import config from "project/toolweir.config.ts";
import { createWorker } from "toolweir/worker";

export { Directory, Session, Tenant } from "toolweir/worker";
export default createWorker(config, catalog);
