import { formsOf } from "./auth.ts";
import { takesCallerKey } from "./credentials.ts";
import { programOf } from "./local.ts";
import type { Config, ConnectorConfig } from "./types.ts";

/** Settings about how an HTTP request is addressed and authorised, of which a program on stdio sees nothing. */
const FOR_HTTP = [
  "baseUrl",
  "baseUrlEnv",
  "auth",
  "sign",
  "binding",
  "headers",
  "forwardHeaders",
  "idempotencyHeader",
] as const;

export function signInConflicts({ signIn, connectors }: Config): string[] {
  const usesTokens = connectors.findIndex(({ credential }) => credential === "signIn");
  return [
    !signIn &&
      usesTokens !== -1 &&
      `connectors[${usesTokens}]: credential "signIn" needs signIn, which names the provider`,
    signIn &&
      signIn.audience === signIn.clientId &&
      "signIn.audience: must not be the clientId, or every ID token would be accepted as an access token",
  ].filter((problem) => typeof problem === "string");
}

/** What is wrong with a connector whose every key is well formed. */
export function conflicts(each: ConnectorConfig, connectors: ConnectorConfig[]): string[] {
  const earlier = connectors.slice(0, connectors.indexOf(each));
  const isCaller = takesCallerKey(each, connectors);
  const otherCaller = earlier.find((other) => takesCallerKey(other, connectors));
  const credentialHeaders = [
    "authorization",
    "proxy-authorization",
    "cookie",
    ...formsOf(each.auth).map((form) => ("header" in form ? form.header : undefined)),
    ...connectors.map(({ keyHeader }) => keyHeader),
  ].map((name) => name?.toLowerCase());
  return [
    each.id.toLowerCase() === "toolweir" && 'the id "toolweir" is taken by the built-in connector',
    earlier.some(({ id }) => id === each.id) && `the id "${each.id}" is used twice`,
    each.openapi && each.mcp && "takes openapi or mcp, and not both",
    !each.openapi && !each.mcp && !each.tools?.length && "needs openapi, mcp or tools",
    each.mcp && each.tools && "a remote server cannot have tools in code; put them in a connector of their own",
    ...(["failure", "present", "serve", "undoCreates", "allowOrigins"] as const).map(
      (key) => each.mcp && each[key] && `${key} does not apply to a remote server`,
    ),
    ...(["paginate", "present"] as const).map(
      (key) =>
        each.mcp &&
        Object.values(each.operations ?? {}).some((operation) => operation !== false && operation[key]) &&
        `${key} does not apply to a remote server's tools`,
    ),
    each.mcp &&
      Object.values(each.operations ?? {}).some(
        (operation) =>
          operation !== false && Object.values(operation.arguments ?? {}).some((path) => /[.[]/.test(path)),
      ) &&
      "arguments can name only a top-level argument of a remote server's tool",
    each.mcp &&
      Object.entries(each.operations ?? {}).some(
        ([key, operation]) => key.includes("*") && operation !== false && operation.name,
      ) &&
      "a pattern in operations cannot set name, which is one tool's alone",
    ...FOR_HTTP.map((key) => programOf(each) && each[key] && `${key} does not apply to a local program`),
    programOf(each) &&
      (each.credential ?? "none") !== "none" &&
      "a local program takes no credential; it inherits the environment, and mcp.env adds to that",
    each.serve && each.binding && "takes serve or binding, and not both",
    each.operations && !each.openapi && !each.mcp && "operations needs openapi or mcp",
    each.names && !each.openapi && "names needs openapi",
    isCaller && otherCaller && `only one connector can take the caller's key, and "${otherCaller.id}" already does`,
    ...(["verify", "anonymous", "keyHeader"] as const).map(
      (key) => !isCaller && each[key] && `${key} belongs on the connector whose credential is "caller"`,
    ),
    ...(each.forwardHeaders ?? []).map(
      (name) =>
        credentialHeaders.includes(name.toLowerCase()) && `forwardHeaders cannot pass on the credential ${name}`,
    ),
  ].filter((problem) => typeof problem === "string");
}
