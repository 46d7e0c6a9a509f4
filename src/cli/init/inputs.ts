import { readFileSync } from "node:fs";
import { dirname, extname, isAbsolute, join, relative, sep } from "node:path";
import { sourceOf } from "../../compile/auth-needs.ts";
import { PACKAGE_ALIASES, UserError } from "../../compile/index.ts";
import { download } from "../../compile/read.ts";
import { createDeployment } from "../../deployment.ts";
import { type ConfigPlan, configText } from "../config-text.ts";
import type { Files } from "../files.ts";
import { SAFER_LIMITS, saferSettings } from "../safer-settings.ts";
import { CONFIG_FILE, isUrl, type Project, type Source } from "../source.ts";
import { STARTER_STRATEGY } from "./templates.ts";

const portable = (path: string): string => path.replaceAll(sep, "/");
const isInside = (dir: string, path: string): boolean =>
  !relative(dir, path).startsWith(`..${sep}`) && !isAbsolute(relative(dir, path));

/** What a new project's catalog is built from: its config, its strategy and its own copy of the description. */
export async function projectInputs(name: string, source: Source, project: Project): Promise<Files> {
  if (!source.plan) return copyConfig(source, project);
  const { plan, upstream } = source;
  const description = await copyDescription(plan, project);
  // A description's relative server is resolved against the URL that it came from, which its copy no longer has.
  const resolvedServer =
    plan.openapi && isUrl(plan.openapi) && !plan.api ? project.catalog.connectors[0]?.baseUrl : undefined;
  const config = configText({
    ...plan,
    ...(plan.mcp ? { mcp: upstream ?? plan.mcp } : { baseUrl: upstream ?? resolvedServer }),
    name,
    surface: createDeployment(project.config, project.catalog).surface,
    strategy: "./STRATEGY.md",
    openapi: description.path,
    scripts: true,
    limits: SAFER_LIMITS,
    settings: plan.api ? [] : saferSettings(project.report.suggestions[0]),
    comments: plan.api ? [] : advice(project),
  });
  const strategy = plan.strategy ? readFileSync(plan.strategy) : STARTER_STRATEGY;
  return { [CONFIG_FILE]: config, "STRATEGY.md": strategy, ...description.files };
}

/** Guesses that only the API's owner can confirm, as comments for the config. */
export function advice({ report, catalog, config }: Project): string[] {
  const [suggestion] = report.suggestions;
  if (!suggestion) return [];
  const { verify, secretFields, oauth, connector } = suggestion;
  const tenant = verify?.tenant ? `, tenant: ${JSON.stringify(verify.tenant)}` : "";
  const lines = [
    verify
      ? "This route looks as if it says whose key it is. With verify on, made-up keys are refused."
      : "Name a cheap GET that needs a valid key, so that made-up keys are refused.",
    `verify: { route: ${JSON.stringify(verify?.route ?? "GET /me")}${tenant} },`,
  ];
  if (oauth) {
    const client = { clientId: "YOUR_CLIENT_ID", clientSecret: { secret: "OAUTH_CLIENT_SECRET" }, ...oauth };
    lines.push(
      `A caller's key must be an access token. To have each tenant sign in instead, register a client whose`,
      `redirect URI is https://YOUR_HOST/oauth/callback/${connector}, and set this in place of verify.`,
      "Tenants then connect with keys that you issue, or through signIn.",
      `auth: ${sourceOf({ oauth: client })},`,
    );
  }
  lines.push('If your customers have no API keys, see signIn and credential: "signIn" in docs/sign-in.md.');
  if (secretFields.length > 0) {
    lines.push("These response fields look like secrets. List those that are; the usual names are masked anyway.");
    lines.push(`redact: [${secretFields.map((field) => JSON.stringify(field)).join(", ")}],`);
  }
  if (!catalog.connectors[0]?.baseUrl && !config.connectors[0]?.mcp) {
    lines.push(
      "The description names no host, so calls fail until this is set.",
      'baseUrl: "https://api.example.com",',
    );
  }
  return lines;
}

async function copyDescription({ openapi }: ConfigPlan, { files }: Project): Promise<{ path?: string; files: Files }> {
  if (openapi === undefined) return { files: {} };
  if (isUrl(openapi) || files.length === 1) {
    const bytes = isUrl(openapi) ? await download(new URL(openapi)) : readFileSync(openapi);
    const isJson = /^\s*\{/.test(new TextDecoder().decode(bytes.subarray(0, 200)));
    const name = `openapi${/^\.(json|ya?ml)$/.test(extname(openapi)) ? extname(openapi) : isJson ? ".json" : ".yaml"}`;
    return { path: `./${name}`, files: { [name]: bytes } };
  }
  // A description in several files is copied with its folder layout, so that its references still resolve.
  let root = dirname(openapi);
  while (root !== dirname(root) && !files.every((file) => isInside(root, file))) root = dirname(root);
  const place = (file: string): string => portable(join("openapi", relative(root, file)));
  return {
    path: `./${place(openapi)}`,
    files: Object.fromEntries(files.map((file) => [place(file), readFileSync(file)])),
  };
}

function copyConfig({ file, upstream }: Source & { file: string }, { files }: Project): Files {
  if (upstream) throw new UserError("init copies a config as it is: set baseUrl there in place of --upstream.");
  if (file.endsWith(".json"))
    throw new UserError(`init needs a config in TypeScript or JavaScript, and ${file} is JSON.`);
  const dir = dirname(file);
  const ownCode = dirname(PACKAGE_ALIASES.toolweir ?? "");
  const copies: Files = {};
  for (const path of files) {
    if (isInside(ownCode, path) || relative(dir, path).split(sep).includes("node_modules")) continue;
    if (!isInside(dir, path)) throw new UserError(`The config uses ${path}: move that into ${dir} to have it copied.`);
    copies[path === file ? CONFIG_FILE : portable(relative(dir, path))] = readFileSync(path);
  }
  return copies;
}
