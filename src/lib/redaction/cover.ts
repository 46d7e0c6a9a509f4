import { maskInText } from "./mask.ts";

/** Reports a secret in a text. `value` is the secret itself, where the text holds it escaped. */
export type Mark = (start: number, end: number, name?: string, value?: string) => void;

/**
 * The parts of one text that are to be masked. Every search reads the text as it came, and marks it here. If they took
 * turns to replace, one mask could spoil the name or the prefix by which the next search knows a secret.
 */
export class Cover {
  readonly text: string;
  /** One flag for each character, since a list of places could take many times the memory of the text. */
  #flags: Uint8Array | undefined;

  constructor(text: string) {
    this.text = text;
  }

  add(start: number, end: number): void {
    this.#flags ??= new Uint8Array(this.text.length + 1);
    this.#flags.fill(1, start, Math.min(end, this.text.length));
  }

  /** The text with each covered stretch masked. `secretOf` undoes the escaping of a stretch, if it knows how. */
  masked(secretOf: (written: string) => string | undefined): string {
    const { text } = this;
    const flags = this.#flags;
    if (!flags) return text;
    const pieces: string[] = [];
    let result = "";
    let end = 0;
    for (let start = flags.indexOf(1); start >= 0; start = flags.indexOf(1, end)) {
      pieces.push(text.slice(end, start));
      end = flags.indexOf(0, start);
      const written = text.slice(start, end);
      pieces.push(maskInText(secretOf(written) ?? written, written.length === text.length));
      // The pieces are joined in batches, because each takes far more memory than its few characters until then.
      if (pieces.length > 1000) result += pieces.splice(0).join("");
    }
    return result + pieces.join("") + text.slice(end);
  }
}
