export { catalogFiles, ENGINE_FILE } from "./catalog-files.ts";
export { type Compiled, compile } from "./compile.ts";
export { checkConfig, configFiles, loadConfig } from "./load-config.ts";
export { PACKAGE_ALIASES } from "./package.ts";
export { type CompileOptions, maskedIn, type Report } from "./report.ts";
export { UserError } from "./user-error.ts";
