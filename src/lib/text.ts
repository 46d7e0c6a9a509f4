/** Someone else's text, cut short and without the line breaks and invisible characters that could make it pass for ours. */
export function oneLine(text: string, length: number): string {
  // The two joiners are part of the spelling of Persian, Indic scripts and emoji.
  const visible = text.slice(0, 4 * length).replace(/(?:(?!\p{Join_Control})[\s\p{C}])+/gu, " ");
  return clip(visible.trim(), length);
}

/** Cuts text for a message or a log line. Redact first: half a secret is no longer recognised. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).toWellFormed()}…`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
