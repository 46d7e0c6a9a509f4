// Settings that are safer than the defaults, which released configs rely on. `init` writes them, and `check` suggests them.

import { sourceOf } from "../compile/auth-needs.ts";
import type { Suggestion } from "../compile/report.ts";
import { endsInHash } from "../compile/tools/names.ts";
import { someOf } from "../compile/user-error.ts";
import { clientCredentialsOf, secretsNamedBy } from "../core/config/auth.ts";
import type { Auth } from "../core/config/types.ts";
import { MINUTE } from "../lib/time.ts";
import type { Project } from "./source.ts";

const REPEAT_WINDOW = 2 * MINUTE;
/**
 * Claude Code moves a result of over 25,000 tokens out of the context. A list of small numbers takes a token for each
 * byte, and no text takes more, so this fits whatever the data. The rest is for the notes that follow a result, of
 * which the longest holds 4,000 characters of a script's `console.log`.
 */
const RESULT_BYTES = 20_000;

/** Lines for a new config's `limits`. */
export const SAFER_LIMITS = [
  "// Clients wait 60 s for a lost reply before they retry, so an identical write is held back for longer.",
  `repeatWindowMs: ${REPEAT_WINDOW},`,
  "// Claude Code moves a result of over 25,000 tokens out of the context. This many bytes fit, whatever the data.",
  `resultBytes: ${RESULT_BYTES},`,
];

const quote = (text: string): string => JSON.stringify(text);

const REVIEW_READS = "These look as if they only read. Check each: a read is retried, and passes no guard on writes.";
const readEntry = (route: string): string => `${quote(route)}: { effect: "read" },`;

/** Lines for a new connector. A `failWhen` is commented out, since only the API's owner knows what each status means. */
export function saferSettings(suggestion: Suggestion | undefined): string[] {
  if (!suggestion) return [];
  const { auth, idempotencyHeader, failWhen = {}, money = [], reads = [] } = suggestion;
  const routes = [...new Set([...money, ...Object.keys(failWhen)])];
  const operations = routes.flatMap((route) => {
    const test = failWhen[route];
    return [
      `${quote(route)}: {`,
      ...(money.includes(route)
        ? ["  // It moves money, so it waits for approval in the console.", '  confirm: { by: "owner" },']
        : []),
      ...(test
        ? ["  // Its 2xx looks as if it can be a refusal. If so, turn this on.", `  // failWhen: ${quote(test)},`]
        : []),
      "},",
    ];
  });
  if (reads.length > 0) operations.push(`// ${REVIEW_READS}`, ...reads.map(readEntry));
  return [
    ...(auth ? authLines(auth) : []),
    ...(idempotencyHeader ? [`idempotencyHeader: ${quote(idempotencyHeader)},`] : []),
    ...(operations.length > 0 ? ["operations: {", ...operations.map((line) => `  ${line}`), "},"] : []),
  ];
}

function authLines(auth: Auth): string[] {
  const secrets = secretsNamedBy({ id: "", auth });
  return [
    ...(clientCredentialsOf(auth)
      ? ["// A caller's key is id:secret, and is exchanged for a token. Ask only for scopes that every caller has."]
      : []),
    ...(secrets.length > 0
      ? [`// Set ${secrets.join(" and ")} in the environment, and with \`wrangler secret put\` to deploy.`]
      : []),
    `auth: ${sourceOf(auth)},`,
  ];
}

function shortNamesFor(id: string, { config, report }: Project): string | undefined {
  const hashed = report.tools.filter((tool) => tool.connector === id && endsInHash(tool));
  if (hashed.length < 3 || config.connectors.find((each) => each.id === id)?.names) return undefined;
  return (
    `${hashed.length} names end in a hash, as ${hashed[0]?.name} does. Set names: "short" for readable ones. ` +
    "It renames tools, so strategies and clients that use the old names must change with it."
  );
}

export function suggestionsFor(project: Project): string[] {
  const { config, report } = project;
  const perConnector = report.suggestions.flatMap(({ connector, idempotencyHeader, failWhen = {}, money, reads }) =>
    [
      idempotencyHeader &&
        `Set idempotencyHeader: ${quote(idempotencyHeader)}, so that the API can tell a write that is sent again.`,
      shortNamesFor(connector, project),
      money && `Set confirm: { by: "owner" } on what moves money: ${someOf(money)}.`,
      reads && [`${REVIEW_READS} Then add them to operations:`, ...reads.map(readEntry)].join("\n  "),
      ...Object.entries(failWhen).map(
        ([route, test]) =>
          `A 2xx to ${route} looks as if it can be a refusal. If so, set failWhen: ${quote(test)} on it.`,
      ),
    ].flatMap((text) => (text ? `Connector "${connector}": ${text}` : [])),
  );
  const isWindowDefault = config.limits?.repeatWindowMs === undefined && report.suggestions.some(({ money }) => money);
  const window = `Set limits.repeatWindowMs to ${REPEAT_WINDOW}. Clients wait 60 s for a lost reply before they retry, which is past the default.`;
  const size = `Set limits.resultBytes to ${RESULT_BYTES}. Claude Code moves a result of over 25,000 tokens out of the context, and the default allows more.`;
  return [
    ...perConnector,
    ...(isWindowDefault ? [window] : []),
    ...(config.limits?.resultBytes === undefined ? [size] : []),
  ];
}
