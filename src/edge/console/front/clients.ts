import { servesOAuth } from "../../../core/config/credentials.ts";
import type { Deployment } from "../../../core/scope.ts";
import { isLocalhost } from "../../../lib/hosts.ts";
import { type Html, html } from "../ui/html.ts";

interface SetUp {
  client: string;
  steps: Html;
  snippet: string;
}

interface Server {
  name: string;
  url: URL;
  oauth: boolean;
  /** The key goes in this header, after this prefix. */
  header: string;
  prefix: string;
}

export const KEY = "YOUR_KEY";

/**
 * Set-up instructions for each MCP client. They are made from the config and the address alone, so none can hold a real
 * key.
 */
export function setUps({ catalog, config, callerConnector }: Deployment, origin: string): SetUp[] {
  const header = callerConnector?.config.keyHeader ?? "Authorization";
  const server: Server = {
    name: catalog.name.replace(/[^\w-]+/g, "-").replace(/^-+|-+$/g, "") || "toolweir",
    url: new URL("/mcp", origin),
    oauth: servesOAuth(config),
    header,
    prefix: header.toLowerCase() === "authorization" ? "Bearer " : "",
  };
  return [claudeCode, claudeDesktop, cursor, vsCode, chatGpt, curl].map((setUp) => setUp(server));
}

function json(value: object): string {
  return JSON.stringify(value, null, 2);
}

function shellWord(text: string): string {
  return /^[\w:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function headerOption({ header, prefix }: Server): string {
  return `--header ${shellWord(`${header}: ${prefix}${KEY}`)}`;
}

function claudeCode(server: Server): SetUp {
  const { name, url, oauth } = server;
  const command = `claude mcp add --transport http ${name} ${shellWord(url.href)}`;
  return {
    client: "Claude Code",
    steps: html`Run this in a terminal.${oauth && html` Then enter <code>/mcp</code> in Claude Code to sign in.`}`,
    snippet: oauth ? command : `${command} \\\n  ${headerOption(server)}`,
  };
}

/**
 * Claude Desktop's built-in connectors need a public URL and cannot send a header, so other deployments go through
 * mcp-remote.
 */
function claudeDesktop({ name, url, oauth, header, prefix }: Server): SetUp {
  const client = "Claude Desktop";
  if (oauth && !isLocalhost(url.hostname)) {
    const steps = html`In Settings, open Connectors, add a custom connector with this URL, and sign in.`;
    return { client, steps, snippet: url.href };
  }
  const args = ["-y", "mcp-remote", url.href];
  // The value is in a variable because some systems split an argument at its spaces.
  const launch = oauth
    ? { args }
    : { args: [...args, "--header", `${header}:\${MCP_KEY}`], env: { MCP_KEY: prefix + KEY } };
  return {
    client,
    steps: html`In Settings, open Developer, then Edit Config. Add this to <code>claude_desktop_config.json</code> and restart the app. It needs Node.js.`,
    snippet: json({ mcpServers: { [name]: { command: "npx", ...launch } } }),
  };
}

function cursor({ name, url, oauth, header, prefix }: Server): SetUp {
  return {
    client: "Cursor",
    steps: html`Add this to <code>~/.cursor/mcp.json</code>.${oauth && " Then sign in from Cursor's MCP settings."}`,
    snippet: json({ mcpServers: { [name]: { url, headers: oauth ? undefined : { [header]: prefix + KEY } } } }),
  };
}

function vsCode({ name, url, oauth, header, prefix }: Server): SetUp {
  const id = `${name}-key`;
  const inputs = oauth ? undefined : [{ type: "promptString", id, description: `Key for ${name}`, password: true }];
  const headers = oauth ? undefined : { [header]: `${prefix}\${input:${id}}` };
  return {
    client: "VS Code",
    steps: html`Add this to <code>.vscode/mcp.json</code>. VS Code asks ${oauth ? "you to sign in" : "for your key"} when it starts the server.`,
    snippet: json({ servers: { [name]: { type: "http", url, headers } }, inputs }),
  };
}

function chatGpt({ url, oauth }: Server): SetUp {
  const authentication = oauth
    ? "Choose OAuth, and sign in."
    : "Choose “No authentication”: ChatGPT sends no key header, so the key goes in the URL. Percent-encode the key, and treat the URL as a secret.";
  const local = isLocalhost(url.hostname) && " ChatGPT cannot reach this local address, so deploy first.";
  return {
    client: "ChatGPT",
    steps: html`In Settings, turn on developer mode and create an app (a connector) with this URL. ${authentication}${local}`,
    snippet: oauth ? url.href : `${url.origin}/${KEY}/mcp`,
  };
}

function curl(server: Server): SetUp {
  const lines = [
    `curl ${shellWord(server.url.href)}`,
    headerOption(server),
    "--header 'Content-Type: application/json'",
    "--header 'Accept: application/json, text/event-stream'",
    `--data '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'`,
  ];
  return {
    client: "curl",
    steps: html`This lists the tools. A single request needs no handshake.`,
    snippet: lines.join(" \\\n  "),
  };
}
