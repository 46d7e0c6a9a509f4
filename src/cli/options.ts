import { type Command, InvalidArgumentError, Option } from "commander";

export interface SourceOptions {
  config?: string;
  openapi?: string;
  mcp?: string;
  mcpConfig?: string;
  api?: string;
  upstream?: string;
  fetchReferences?: boolean;
}

export function withSource(command: Command): Command {
  return command
    .optionsGroup("Source (./toolweir.config.ts when none is given):")
    .option("--config <file>", "a config file")
    .option("--openapi <file>", "an OpenAPI description: a path or a URL")
    .option("--mcp <url>", "a remote MCP server", httpUrl)
    .option("--mcp-config <file>", "every server in a client's mcpServers file")
    .addOption(
      new Option("--api <name>", "a connector that ships with toolweir").choices(["demo", "devhelm", "netlicensing"]),
    )
    .option("--upstream <url>", "replace the first connector's base URL", baseUrl)
    .option("--fetch-references", "follow the description's references to other hosts");
}

export function httpUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InvalidArgumentError("It must start with http:// or https://.");
  if (url.username || url.password) throw new InvalidArgumentError("It cannot hold a user name or password.");
  return text;
}

function baseUrl(text: string): string {
  if (/[?#]/.test(httpUrl(text))) throw new InvalidArgumentError("It cannot have a query or a fragment.");
  return text;
}

export function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 0 to ${most}.`);
  };
}
