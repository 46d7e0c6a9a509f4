import { stripVTControlCharacters } from "node:util";
import { MinuteCounter } from "../../lib/rate.ts";
import { SecretNames } from "../../lib/redaction/names.ts";
import { Redactor } from "../../lib/redaction/redactor.ts";
import { oneLine } from "../../lib/text.ts";

/** A line is redacted up to here and shown up to far less, so that no secret is cut in two before it is recognised. */
export const LONGEST_READ = 16_000;
const LONGEST_LOGGED = 1000;
const MOST_LOGGED_A_MINUTE = 100;
const MOST_KEPT = 30;
/** An error's message is cut at 1,000 characters, and these lines end it. */
const QUOTED = { all: 700, each: 300 };
const STACK_FRAME = /^\s+at .*(?:\)|:\d+)(?: \{)?$/;
const KEY_BODY = /[A-Za-z\d+/]{16,}={0,2}/g;

export interface OutputOptions {
  /** What the log calls the program. */
  source: { tenant: string; connector: string };
  names: SecretNames;
  secrets: string[];
}

/** What a program prints beside its messages. It goes to our log and into errors, redacted and bounded. */
export class Output {
  readonly #options: OutputOptions;
  #kept: string[] = [];
  #isInKey = false;
  readonly #lines = new MinuteCounter();

  constructor(options: OutputOptions) {
    // Lines are redacted one at a time, so each line of a longer secret counts as one.
    const parts = options.secrets.flatMap((secret) => secret.match(/[^\r\n]{8,}/g) ?? []);
    this.#options = { ...options, secrets: [...options.secrets, ...parts] };
  }

  take(stream: "stderr" | "stdout", raw: string): void {
    const text = raw.slice(0, LONGEST_READ);
    const line = this.#isInKey ? text.replace(KEY_BODY, "****") : text;
    if (text.includes("PRIVATE KEY-----")) this.#isInKey = !text.includes("-----END");
    if (!STACK_FRAME.test(line.slice(-500)) && this.#kept.push(line) > MOST_KEPT) this.#kept.shift();

    this.#lines.add(1);
    if (this.#lines.count <= MOST_LOGGED_A_MINUTE) this.log(`upstream_${stream}`, line);
    else if (this.#lines.count === MOST_LOGGED_A_MINUTE + 1)
      this.log(
        `upstream_${stream}`,
        `(More than ${MOST_LOGGED_A_MINUTE} lines: the rest of this minute's are left out.)`,
      );
  }

  /** It uses standard error under every command, so that a program can put nothing on our standard output. */
  log(event: string, text: string): void {
    console.error(JSON.stringify({ event, ...this.#options.source, line: this.#shown(text, LONGEST_LOGGED) }));
  }

  /** A sentence about the program, followed by as many of its last lines as an error has room for. */
  explain(sentence: string): string {
    const quoted: string[] = [];
    let room = QUOTED.all;
    for (const line of this.#kept.toReversed()) {
      const shown = this.#shown(line, QUOTED.each);
      room -= shown.length + 3;
      if (room < 0) break;
      quoted.unshift(shown);
    }
    return this.#shown(sentence, QUOTED.each) + (quoted.length > 0 ? ` Its last lines: ${quoted.join(" / ")}` : "");
  }

  #shown(text: string, length: number): string {
    const redactor = new Redactor(this.#options.names);
    redactor.know(...this.#options.secrets);
    return oneLine(redactor.text(stripVTControlCharacters(text)), length);
  }
}

export function secretNamesOf(redact: ConstructorParameters<typeof SecretNames>[0] = []): SecretNames {
  return new SecretNames([...(process.env.MCP_REDACT_FIELDS?.match(/[^\s,]+/g) ?? []), ...redact]);
}
