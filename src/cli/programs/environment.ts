import { namedSecrets } from "../../core/config/credentials.ts";
import { programOf, serverUrlOf } from "../../core/config/local.ts";
import type { Config } from "../../core/config/types.ts";
import { isDistinctive, looksRandom } from "../../lib/redaction/guesses.ts";
import { secretsAmong } from "../../lib/redaction/settings.ts";

const OURS = /^(?:TOOLWEIR_|OTEL_.*HEADERS$)/i;

/** Our environment as a program inherits it: without toolweir's settings, or any key or secret that the config names. */
export function inheritedEnvironment(config: Config = { connectors: [] }): Record<string, string> {
  const named = [
    ...namedSecrets(config).map(({ name }) => name),
    ...config.connectors.flatMap(({ keyEnv = [], variables = [] }) => variables.concat(keyEnv)),
  ];
  // Windows ignores the case of a variable's name.
  const withheld = new Set(named.map((name) => name.toUpperCase()));
  const entries = Object.entries(process.env as Record<string, string>);
  return Object.fromEntries(entries.filter(([name]) => !OURS.test(name) && !withheld.has(name.toUpperCase())));
}

/**
 * The secrets that a local server is given or could come across: in the servers' settings, and in our environment. An
 * inherited one that is an ordinary word is left out, or that word would be masked in every reply.
 */
export function secretsWithinReach({ connectors }: Config): string[] {
  const inherited = secretsAmong(process.env as Record<string, string>).filter(isDistinctive);
  const given = connectors.flatMap((connector) => {
    const { args = [], env = {} } = programOf(connector) ?? {};
    const url = URL.parse(serverUrlOf(connector) ?? "");
    const settings = [env, connector.headers ?? {}, Object.fromEntries(url?.searchParams ?? [])];
    return [
      ...settings.flatMap((each) => secretsAmong(each, { anyRandom: true })),
      ...args.flatMap((arg, at) => secretsAmong(asSetting(arg, args[at - 1]))),
      ...(url?.pathname.split("/").filter(looksRandom) ?? []),
    ];
  });
  return [...new Set([...given, ...inherited])];
}

/** An argument under the name that it has in `--name=value`, `NAME=value`, `Name: value` or `--name value`. */
function asSetting(arg: string, before = ""): Record<string, string> {
  const [, name, value = ""] = /^-{0,2}([\w-]+)(?:=|:(?!\/\/) ?)(.+)$/s.exec(arg) ?? [];
  if (name) return { [name]: value };
  return { [before.startsWith("-") && !arg.startsWith("-") ? before.replace(/^-+/, "") : "argument"]: arg };
}
