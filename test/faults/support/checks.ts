/** A frame, or the name of an error that only a slip in our code throws. */
const STACK_TRACE =
  /\bat [\w$.#<> ]+ \(\S+:\d+:\d+\)|worker\.js:\d+|\b(Type|Range|Reference)Error\b|Cannot read propert|is not a function|is not iterable|Maximum call stack/;

/** The ways in which a reply shows that the Worker broke, as opposed to refusing. */
export function signsOfFault(status: number, body: string): string[] {
  return [
    status >= 500 && status !== 503 && `status ${status}`,
    /"code":\s*-32603/.test(body) && "an internal error",
    STACK_TRACE.test(body) && "a stack trace",
    /could not be (served|checked or recorded|processed)/.test(body) && "a fault that was caught",
  ].filter((sign) => sign !== false);
}

export function faultLines(logs: string[]): string[] {
  return logs.filter((line) => /"event":"fault"|uncaught/i.test(line) || STACK_TRACE.test(line));
}

export async function historyOf({ url }: { url: string }, key: string, query = ""): Promise<any[]> {
  const response = await fetch(`${url}/api/v1/history${query}`, { headers: { authorization: `Bearer ${key}` } });
  const text = await response.text();
  if (!response.ok) throw new Error(`The history gave ${response.status}: ${text}`);
  return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
}

/** Runs a job on each item, `width` at a time. */
export async function inParallel<T>(items: T[], width: number, job: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of queue) await job(item);
    }),
  );
}

export const range = (length: number) => Array.from({ length }, (_, index) => index);
