// Secrets are made here at run time, so that nothing in the repository looks like one to a scanner.

import type { Dice } from "./seed.ts";

const [LOWER, DIGITS] = ["abcdefghijklmnopqrstuvwxyz", "0123456789"];
const UPPER = LOWER.toUpperCase();
const ALPHABETS: Record<string, string> = {
  a: LOWER + UPPER + DIGITS,
  u: `${LOWER}${UPPER}${DIGITS}-_`,
  b: `${LOWER}${UPPER}${DIGITS}+/`,
  h: `${DIGITS}abcdef`,
  d: DIGITS,
  l: LOWER,
  m: LOWER + DIGITS,
  c: `${UPPER}234567`,
};

export interface Sample {
  text: string;
  /** The random parts, of which a mask may show only the ends. */
  parts: string[];
}

/** In a pattern, `{a24}` is 24 random characters of alphabet `a`, and `[a24]` is the same for a part that is public. */
export function sample(pattern: string, luck: Dice): Sample {
  const parts: string[] = [];
  const text = pattern.replace(/([{[])([a-z])(\d+)[}\]]/g, (_all, bracket, alphabet, length) => {
    const part = Array.from({ length: Number(length) }, () => luck.pick([...ALPHABETS[alphabet]!])).join("");
    if (bracket === "{") parts.push(part);
    return part;
  });
  return { text, parts };
}

/** A mask shows four characters at most, so any five in a row have got through. */
export function leaks({ parts }: Sample, output: string): boolean {
  return parts.some((part) => [...part.slice(4)].some((_, at) => output.includes(part.slice(at, at + 5))));
}

const armour = (kind: string, headers = "") =>
  `-----BEGIN ${kind}-----\n${headers}{b64}\n{b64}\n{b22}==\n-----END ${kind}-----`;

/** Secrets that have to be known by their form. */
export const SHAPED: Record<string, string> = {
  "Stripe secret": "sk_live_{a99}",
  "Stripe test": "sk_test_{a24}",
  "Stripe restricted": "rk_live_{a24}",
  "Stripe webhook": "whsec_{a32}",
  "GitHub classic": "ghp_{a36}",
  "GitHub app": "ghs_{a36}",
  "GitHub OAuth": "gho_{a36}",
  "GitHub fine-grained": "github_pat_{a22}_{a59}",
  "GitLab personal": "glpat-{u20}",
  "GitLab routable": "glpat-{u40}.01.{m9}",
  "GitLab runner": "glrt-{u20}",
  "Slack bot": "xoxb-{d12}-{d13}-{a24}",
  "Slack user": "xoxp-{d12}-{d12}-{d13}-{h32}",
  "Slack app": "xapp-1-A{c10}-{d13}-{h64}",
  "AWS id": "AKIA{c16}",
  "AWS id and key": "AKIA{c16}:{b40}",
  "Google key": "AIza{u35}",
  "Google access": "ya29.{u120}",
  "Google refresh": "1//0{u100}",
  "Google client": "GOCSPX-{u28}",
  OpenAI: "sk-{a20}T3BlbkFJ{a20}",
  "OpenAI project": "sk-proj-{u74}T3BlbkFJ{u74}",
  Anthropic: "sk-ant-api03-{u93}AA",
  npm: "npm_{a36}",
  PyPI: "pypi-AgEIcHlwaS5vcmc{u70}",
  SendGrid: "SG.{u22}.{u43}",
  Twilio: "SK{h32}",
  Mailgun: "key-{h32}",
  Mailchimp: "{h32}-us14",
  "Hugging Face": "hf_{a34}",
  Shopify: "shpat_{h32}",
  DigitalOcean: "dop_v1_{h64}",
  Vault: "hvs.{u90}",
  Notion: "ntn_{a46}",
  Linear: "lin_api_{a40}",
  Atlassian: "ATATT3{u186}",
  Telegram: "[d10]:AA{u33}",
  bcrypt: ["$2b$12", "{a53}"].join("$"),
  JWT: "eyJhbGciOiJIUzI1NiJ9.eyJ{u60}.{u43}",
  "Slack webhook": "https://hooks.slack.com/services/T[c8]/B[c10]/{a24}",
  "Discord webhook": "https://discord.com/api/webhooks/[d18]/{u68}",
  "Teams webhook": "https://acme.webhook.office.com/webhookb2/[h32]@[h32]/IncomingWebhook/{h32}/[h32]",
  "Zapier webhook": "https://hooks.zapier.com/hooks/catch/[d7]/{m12}/",
  "Azure signature": "https://acme.blob.core.windows.net/c/f?sv=2022-11-02&sig={a43}%3D",
  "bearer token": "Bearer {a40}",
  "URL password": "postgres://app:{a16}@db.example.test:5432/app",
  "URL password with /": "mysql://app:{a8}/{a8}@db.example.test/app",
  "URL password with @": "amqps://app:{a8}@{a8}@mq.example.test/app",
  "URL password with # and ?": "mongodb+srv://app:{a7}#{a7}?{a7}@db.example.test/app",
  "URL password alone": "redis://:{a20}@cache:6379/0",
  "URL with an address as user": "smtps://me@example.test:{a16}@mail.example.test",
  "URL with a token as user": "https://{h40}@git.example.test/a/b.git",
  PEM: armour("PRIVATE KEY"),
  OpenSSH: armour("OPENSSH PRIVATE KEY"),
  "encrypted PKCS #8": armour("ENCRYPTED PRIVATE KEY"),
  "encrypted PEM": armour("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,[h32]\n\n"),
  PGP: armour("PGP PRIVATE KEY BLOCK", "Version: GnuPG v2\nComment: https://example.test (a note)\n\n"),
};

/** Secrets that only a name gives away. */
export const PLAIN: Record<string, string> = {
  hex: "{h32}",
  UUID: "{h8}-[h4]-[h4]-[h4]-{h12}",
  alphanumeric: "{a24}",
  base64: "{b42}==",
  "lower case": "{m20}",
  short: "{a9}",
  "with &": "{a7}&{a7}",
  "with signs": "{a6}!#%{a6}^*@{a6}",
};

export const NAMES = [
  ...["password", "DB_PASSWORD", "client_secret", "apiKey", "access_token", "secret_token", "webhook_token"],
  ...["SecretString", "secretValue", "secret_key_base", "master_key", "pwd", "jwt", "AWS_SECRET_ACCESS_KEY"],
];

/** The ways in which text puts a value under a name. */
export const SYNTAXES: Record<string, (name: string, value: string) => string> = {
  dotenv: (name, value) => `A=1\n${name}=${value}\nB=2`,
  "quoted export": (name, value) => `export ${name}="${value}"\r\n`,
  INI: (name, value) => `[db]\n${name} = ${value}\n`,
  YAML: (name, value) => `db:\n  ${name}: ${value}\n  port: 1`,
  "aligned with spaces": (name, value) => `HOST:      db\n${name}:    ${value}`,
  "aligned with a tab": (name, value) => `${name}\t${value}\nHOST\tdb`,
  "no space": (name, value) => `user:app ${name}:${value}`,
  "YAML literal block": (name, value) => `db:\n  ${name}: |\n    ${value}\n  port: 1`,
  "YAML folded block": (name, value) => `${name}: >-\n  ${value}\n`,
  "YAML pair": (name, value) => `env:\n  - name: ${name}\n    value: "${value}"`,
  XML: (name, value) => `<config><${name}>${value}</${name}></config>`,
  "XML attribute": (name, value) => `<db host="a" ${name}="${value}"/>`,
  "XML pair": (name, value) => `<add key="${name}" value="${value}" />`,
  flag: (name, value) => `run --host db --${name} ${value} --verbose`,
  "flag with =": (name, value) => `run --${name}=${value} now`,
  "variable of a command": (name, value) => `docker run -e ${name}=${value} image`,
  "log line": (name, value) => `2026-01-05T10:00:00Z level=info ${name}=${value} user=app`,
  "JSON in a log line": (name, value) => `10:00 sent {"${name}": "${value}", "a": 1}`,
  "escaped JSON in a log line": (name, value) => `msg="sent {\\"${name}\\":\\"${value}\\"}"`,
  "connection string": (name, value) => `Server=db;User Id=app;${name}=${value};Encrypt=true`,
  query: (name, value) => `https://example.test/a?b=1&${name}=${encodeURIComponent(value)}&c=2`,
  "Python dictionary": (name, value) => `{'user': 'app', '${name}': '${value}'}`,
  CSV: (name, value) => `user,${name}\napp,${value}\n`,
  "Markdown table": (name, value) => `Found:\n\n| user | ${name} |\n|---|---|\n| app | ${value} |\n\nDone.`,
};

/** The ways in which JSON does. */
export const STRUCTURES: Record<string, (name: string, value: string) => unknown> = {
  key: (name, value) => ({ deep: [{ [name]: value }] }),
  list: (name, value) => ({ [name]: [value] }),
  pair: (name, value) => [{ name, value }],
  "list of pairs": (name, value) => ({
    headers: [
      [name, value],
      ["Accept", "*/*"],
    ],
  }),
  "columns and rows": (name, value) => ({ columns: ["user", name], rows: [["app", value]] }),
  "header row": (name, value) => ({
    values: [
      ["user", name],
      ["app", value],
    ],
  }),
  "list of arguments": (name, value) => ({ command: ["run", `--${name}`, value] }),
  "list of variables": (name, value) => ({ Env: ["A=1", `${name}=${value}`] }),
};
