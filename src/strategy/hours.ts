// `write_hours`: the times of the week, on the clocks of one place, at which writes are allowed.

import { didYouMean } from "../lib/nearest.ts";
import { MINUTE } from "../lib/time.ts";
import { quoted, type Reading } from "./values.ts";

export interface Hours {
  /** As it was written. */
  text: string;
  zone: string;
  /** In minutes, from Monday at midnight. */
  windows: { opens: number; length: number }[];
}

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY_MINUTES = 24 * 60;
const WEEK_MINUTES = 7 * DAY_MINUTES;
const NAMED_DAYS: Record<string, string> = { weekdays: "mon-fri", weekends: "sat-sun", daily: "mon-sun" };
const TIME = String.raw`(\d{1,2})(?:[:.](\d\d))? ?(am|pm)?`;
const PIECE = new RegExp(`[ ,;&]*(?:and )?(?:${TIME}-${TIME}|([a-z]+)(?:-([a-z]+))?)(?=[ ,;&]|$)`, "y");
const EXAMPLE = "Write days, times and a zone, as in Mon-Fri 09:00-17:00 Europe/Berlin.";
/** Clocks change on the hour or the half hour. */
const LONGEST_STEP = 30;

const clocks = new Map<string, Intl.DateTimeFormat>();

export function readHours(written: string): Reading<Hours> {
  const text = written
    .replace(/[*`"“”]/g, "")
    .replace(/\.$/, "")
    .trim();
  const [, times = "", name = ""] = /^(.*?)[ ,]*\(?([A-Za-z][\w/+-]*(?:\d:\d\d)?)\)?$/.exec(text.slice(0, 300)) ?? [];
  const zone = zoneOf(name);
  if (!zone) {
    const hint = didYouMean(
      name,
      Intl.supportedValuesOf("timeZone").filter((known) => known.includes("/")),
    );
    const advice =
      "Name a city's, such as Europe/Berlin or America/New_York, so that daylight saving is followed, or UTC.";
    return { error: `${quoted(written)} does not end in a time zone. ${advice}${hint}` };
  }
  const windows = windowsIn(
    times
      .toLowerCase()
      .replace(/ ?[-–—] ?| (?:to|through) /g, "-")
      .replace("every day", "daily"),
  );
  return typeof windows === "string"
    ? { error: `${quoted(written)} ${windows} ${EXAMPLE}` }
    : { value: { text, zone, windows } };
}

/** An abbreviation such as EST names an offset that is wrong for half of the year. */
function zoneOf(name: string): string | undefined {
  if (!/^(?:UTC|GMT)$|\//i.test(name)) return undefined;
  try {
    return clockOf(name).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Days and their times come in the order of the first pair. Times alone hold daily, and days alone throughout. */
function windowsIn(text: string): Hours["windows"] | string {
  const groups: { days: number[]; times: [opens: number, length: number][] }[] = [];
  const plain = text.replace(/[a-z]+/g, (word) => (Object.hasOwn(NAMED_DAYS, word) ? String(NAMED_DAYS[word]) : word));
  const timesLead = /^\d/.test(plain);
  for (PIECE.lastIndex = 0; PIECE.lastIndex < plain.length; ) {
    const piece = PIECE.exec(plain);
    if (!piece) return "cannot be read.";
    const [firstDay, lastDay = firstDay] = piece.slice(7);
    const last = groups.at(-1);
    if (firstDay === undefined) {
      const [opens, closes] = [minuteOf(piece.slice(1, 4)), minuteOf(piece.slice(4, 7))];
      if (opens === undefined || closes === undefined || opens === closes) return "has no such range of times.";
      // "9-5" means the afternoon to a person, and the next morning on a 24-hour clock.
      if (closes < opens && opens <= 12 * 60 && !piece[6] && !/^0\d/.test(piece[4] ?? ""))
        return "is ambiguous. Use the 24-hour clock.";
      if (piece[6] && !piece[3]) return "is ambiguous. Use the 24-hour clock.";
      const time: [number, number] = [opens, closes - opens + (closes < opens ? DAY_MINUTES : 0)];
      if (last && !(timesLead && last.days.length > 0)) last.times.push(time);
      else groups.push({ days: [], times: [time] });
      continue;
    }
    const [from = -1, to = -1] = [firstDay, lastDay].map((word = "") =>
      DAYS.findIndex((day) => word.length > 1 && day.startsWith(word)),
    );
    if (from < 0 || to < 0) return `has no day called ${from < 0 ? firstDay : lastDay}.`;
    const days = Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, offset) => (from + offset) % 7);
    if (last && (timesLead || last.times.length === 0)) last.days.push(...days);
    else groups.push({ days, times: [] });
  }
  if (groups.length === 0) return "has no days or times.";
  if (groups.length > 1 && groups.some(({ days, times }) => days.length === 0 || times.length === 0))
    return "is ambiguous. Give every group its days and then its times, with 00:00-24:00 for a whole day.";
  return groups.flatMap(({ days, times }) =>
    (days.length > 0 ? days : [...DAYS.keys()]).flatMap((day) =>
      (times.length > 0 ? times : [[0, DAY_MINUTES] as const]).map(([opens, length]) => ({
        opens: day * DAY_MINUTES + opens,
        length,
      })),
    ),
  );
}

function minuteOf([hour, minute = "0", half]: (string | undefined)[]): number | undefined {
  const hours = half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const total = hours * 60 + Number(minute);
  return Number(minute) > 59 || total > DAY_MINUTES || (half && Number(hour) > 12) ? undefined : total;
}

/** When writes are next allowed, or `undefined` if they are at this time. */
export function reopening(hours: Hours, at: number): { at: number; text: string } | undefined {
  let wait = minutesToOpen(hours, at);
  if (wait === 0) return undefined;
  let time = Math.floor(at / MINUTE) * MINUTE;
  // The clocks may change on the way, so the wait is worked out again at each half hour.
  for (; wait > 0 && time < at + 3 * WEEK_MINUTES * MINUTE; wait = minutesToOpen(hours, time))
    time += Math.min(wait, LONGEST_STEP - ((time / MINUTE) % LONGEST_STEP)) * MINUTE;
  const iso = new Date(time).toISOString().replace(".000", "");
  return { at: time, text: `${clockOf(hours.zone).format(time)} ${hours.zone} (${iso})` };
}

function minutesToOpen({ zone, windows }: Hours, at: number): number {
  const [day = "", hour, minute] = clockOf(zone).format(at).split(/\W+/);
  const now = DAYS.indexOf(day.toLowerCase()) * DAY_MINUTES + Number(hour) * 60 + Number(minute);
  const waits = windows.map(({ opens, length }) => {
    const since = (now - opens + WEEK_MINUTES) % WEEK_MINUTES;
    return since < length ? 0 : WEEK_MINUTES - since;
  });
  return Math.min(...waits);
}

function clockOf(timeZone: string): Intl.DateTimeFormat {
  const options = { timeZone, weekday: "long", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const clock = clocks.get(timeZone.toLowerCase()) ?? new Intl.DateTimeFormat("en-GB", options);
  clocks.set(timeZone.toLowerCase(), clock);
  return clock;
}
