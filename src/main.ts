import catalog from "../.toolweir/catalog.js";
import config from "../toolweir.config.ts";
import { createWorker } from "./worker.ts";

export { Directory, Session, Tenant } from "./worker.ts";
export default createWorker(config, catalog);
