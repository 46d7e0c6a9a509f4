import type { ConnectorConfig, Surface } from "../core/config/types.ts";

/** A config of one connector, as the command line's options describe it. */
export interface ConfigPlan {
  name?: string;
  surface?: Surface;
  strategy?: string;
  scripts?: boolean;
  /** A connector that ships with toolweir. */
  api?: string;
  id?: string;
  openapi?: string;
  names?: ConnectorConfig["names"];
  mcp?: string;
  /** The path of a client's file. It stands for a whole config, which has no text. */
  mcpConfig?: string;
  baseUrl?: string;
  /** Lines of `limits`, as source. */
  limits?: string[];
  /** Further lines of the connector, as source. */
  settings?: string[];
  /** Lines of advice to end the connector with. */
  comments?: string[];
}

/**
 * The text of a `toolweir.config.ts`. `dev` and `init` both use it, so the same options give the same config in both.
 */
export function configText({
  name,
  surface,
  strategy,
  scripts,
  api,
  id,
  openapi,
  names,
  mcp,
  baseUrl,
  limits: limitLines,
  settings: more = [],
  comments = [],
}: ConfigPlan): string {
  const settings = [...lines({ id, openapi, names, mcp, baseUrl }), ...more];
  const limits = limitLines ? ["limits: {", ...limitLines.map((line) => `  ${line}`), "},"] : [];
  const remarks = comments.map((comment) => `// ${comment.replace(/[\r\n\u2028\u2029]/g, " ")}`);
  const fields = [...settings, ...remarks].map((line) => `      ${line}\n`).join("");
  const object = fields && `{\n${fields}    }`;
  return `import { defineConfig } from "toolweir";
${api ? `import { ${api} } from "toolweir/${api}";\n` : ""}
export default defineConfig({
${[...lines({ name, surface, strategy, scripts }), ...limits, "connectors: ["].map((line) => `  ${line}`).join("\n")}
    ${api ? `${api}(${object})` : object},
  ],
});
`;
}

function lines(settings: Record<string, string | boolean | undefined>): string[] {
  return Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${JSON.stringify(value)},`,
  );
}
