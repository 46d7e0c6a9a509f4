// Commands that take a password with no name before it.

import { isReference } from "./code.ts";
import type { Mark } from "./cover.ts";

/** The other arguments of the same command, which may go on over lines that end in a backslash. */
const OTHERS = String.raw`(?:(?:[^\n|;]|(?<=\\\r?)\n){0,200}? )?`;
/** One argument, in quotes or not. A variable is none. */
const ARGUMENT = String.raw`(?:"([^"\n$][^"\n]{0,499})"|'([^'\n]{1,500})'|(?:\\?["'])?(?!(?<= )-)([^\s"'$\\][^\s"']*?)(?=[\s"']|\\["n]|$))`;

/** The start of each command, up to its password. */
const LEADS = [
  String.raw`curl\b[^\n]{0,300}? (?:-u ?|--user[ =])["']?[^\s:"']{0,100}:`,
  `(?:mysql|mariadb)[a-z]{0,8} ${OTHERS}-p`,
  "sshpass -p ?",
  `redis-cli ${OTHERS}-a `,
  `(?:(?:az|docker|podman|buildah|skopeo|oras|oc|cf|registry) login|mongo(?:sh|dump|restore|export|import)?) ${OTHERS}-p[ =]`,
  `(?:sqlcmd|osql|bcp|mosquitto_[ps]ub) ${OTHERS}-P ?`,
  `ldap(?:search|add|modify|delete|whoami) ${OTHERS}-w `,
  `ConvertTo-SecureString (?:-(?:AsPlainText|Force|String) ){0,3}(?!\\()`,
  String.raw`D?sonar\.(?:login|token)=`,
  "add-mask::",
  // What is piped in is the password only when the next command says that it reads one.
  String.raw`(?:echo(?: -n)?|printf(?: ["']?%s["']?)?) (?=[^\n|]{1,500}\|[^\n|;]{0,200}?(?:--password-stdin|--with-token|sudo -S|passwd --stdin))`,
];

const COMMAND = new RegExp(
  [
    String.raw`\b(?:${LEADS.join("|")})${ARGUMENT}`,
    String.raw`\b(?:sqlplus|sqlldr|expdp|impdp|rman target)(?: -\w{1,10}){0,3} ["']?\w{1,64}/"?([^\s@"'$]{1,200})`,
    String.raw`\b(?:IDENTIFIED|identified) (?:WITH \w{1,40} )?(?:BY|by) ['"]([^'"\n]{1,200})`,
  ].join("|"),
  "dg",
);

export function findCommands(text: string, mark: Mark): void {
  // Most long words are URLs and ids, and few commands fit in one word.
  if (!text.includes(" ") && !text.includes("::") && !text.includes("sonar.")) return;
  COMMAND.lastIndex = 0;
  for (let match = COMMAND.exec(text); match; match = COMMAND.exec(text)) {
    const [start = 0, end = 0] = match.indices?.slice(1).find(Boolean) ?? [];
    if (!isReference(text.slice(start, end))) mark(start, end);
  }
}
