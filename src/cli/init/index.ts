import { lstatSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { LOCK_FILE } from "../../compile/lock/file.ts";
import { messageOf, someOf, UserError } from "../../compile/user-error.ts";
import { servesOAuth } from "../../core/config/credentials.ts";
import { refuseClientFile, requireDeployable } from "../deployable.ts";
import { type Files, inScratchFolder, writeFiles } from "../files.ts";
import { printFindings } from "../findings.ts";
import { firstLock } from "../lock/index.ts";
import type { SourceOptions } from "../options.ts";
import { saferSettings } from "../safer-settings.ts";
import { CONFIG_FILE, compileSource, type Project, resolveSource, slug } from "../source.ts";
import { CASES_FILE } from "../test/cases.ts";
import { starterCases } from "./cases.ts";
import { advice, projectInputs } from "./inputs.ts";
import { ownOrigin } from "./origin.ts";
import { forNewProject } from "./plan.ts";
import { scaffold } from "./templates.ts";

export async function init(dir: string, options: SourceOptions): Promise<void> {
  if (statSync(dir, { throwIfNoEntry: false })?.isFile()) throw new UserError(`${dir} is a file, and not a folder.`);
  refuseClientFile(options);
  const { fetchReferences } = options;
  const source = await forNewProject(resolveSource(options));
  const original = await compileSource(source, source.plan && { lockFile: false });
  requireDeployable(original.config);
  const name = slug(basename(resolve(dir))).replace(/^(toolweir|wrangler|)$/, "mcp-gateway");
  const inputs = await projectInputs(name, source, original);
  const copy = await compileCopy(inputs, original, fetchReferences);
  const { config } = copy;
  const origin = await inScratchFolder(async (scratch) => ownOrigin(scratch));
  // A config that is copied brings its own lock, if it has one.
  inputs[LOCK_FILE] ??= await firstLock(copy);
  const settings = {
    name,
    spec: origin.spec,
    oauth: servesOAuth(config),
    fetchReferences,
    inputs: Object.keys(inputs),
  };
  const cases = { [CASES_FILE]: starterCases(source, copy) };
  const files = missingFrom(dir, { ...scaffold(settings), ...origin.files, ...cases, ...inputs });
  writeFiles(dir, files, "wx");

  printFindings(copy.report);
  const surface = config.surface ? `, on the ${config.surface} surface` : "";
  const tools = config.connectors[0]?.mcp ? "a remote server's tools" : `${original.report.tools.length} tools`;
  console.log(`Wrote ${dir}, which serves ${tools}${surface}. It installs toolweir from ${origin.spec}.\n`);
  const safer = source.plan && !source.plan.api ? saferSettings(original.report.suggestions[0]) : [];
  if (safer.length > 0) console.log(`Set in ${CONFIG_FILE}:\n${safer.map((line) => `  ${line}\n`).join("")}`);
  const suggestions = source.plan && !source.plan.api ? advice(original) : [];
  if (suggestions.length > 0)
    console.log(`Suggested in ${CONFIG_FILE}:\n${suggestions.map((line) => `  ${line}\n`).join("")}`);
  console.log(
    `Next:\n  cd ${/^[\w./-]+$/.test(dir) ? dir : JSON.stringify(dir)} && npm install\n  npm start\n  npm run deploy`,
  );
}

/** Compiles the files that `init` will write, to prove that they need nothing else before any is written. */
function compileCopy(inputs: Files, original: Project, fetchReferences?: boolean): Promise<Project> {
  return inScratchFolder(async (scratch) => {
    writeFiles(scratch, inputs);
    const problem = "The source does not work once copied, so bring the files that it uses into one folder";
    const copy = await compileSource({ file: join(scratch, CONFIG_FILE), fetchReferences }).catch((error) => {
      throw new UserError(`${problem}: ${messageOf(error).replaceAll(join(scratch, "/"), "")}`);
    });
    if (copy.report.tools.length < original.report.tools.length) throw new UserError(`${problem}.`);
    return copy;
  });
}

/**
 * The files still to be written. One that exists with the same bytes is left out, and one with other bytes is an error.
 */
function missingFrom(dir: string, files: Files): Files {
  const missing: Files = {};
  const clashes: string[] = [];
  for (const [path, content] of Object.entries(files)) {
    const present = lstatSync(join(dir, path), { throwIfNoEntry: false });
    if (!present) missing[path] = content;
    else if (!present.isFile() || !readFileSync(join(dir, path)).equals(Buffer.from(content))) clashes.push(path);
  }
  if (clashes.length > 0) throw new UserError(`${dir} already has ${someOf(clashes)}, so nothing was written.`);
  return missing;
}
