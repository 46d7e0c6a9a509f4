export { type Compiled, catalogModule, compile } from "./compile.ts";
export { catalogFiles, ENGINE_FILE } from "./engine/index.ts";
export { checkConfig, configFiles, loadConfig } from "./load-config.ts";
export { PACKAGE_ALIASES } from "./package.ts";
export { type CompileOptions, maskedIn, type Report, type Suggestion } from "./report.ts";
export { UserError } from "./user-error.ts";
