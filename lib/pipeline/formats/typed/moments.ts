// Counts of days and of parts of a second, as ISO text.
import type { Unit } from './data-type.ts';

type Whole = number | bigint;

const DAY_SECONDS = 86_400;
/** The calendar repeats itself every 400 years. */
const [CYCLE_DAYS, CYCLE_YEARS] = [146_097, 400];

/** A year outside 0000 to 9999 has a sign, as in ISO 8601. Some sources write infinity as such a year. */
export function printDate(days: number): string {
  const cycles = Math.floor(days / CYCLE_DAYS);
  const date = new Date((days - cycles * CYCLE_DAYS) * DAY_SECONDS * 1000);
  const year = date.getUTCFullYear() + cycles * CYCLE_YEARS;
  const spelt = year >= 0 && year <= 9999 ? padded(year, 4) : (year < 0 ? '-' : '+') + padded(Math.abs(year), 6);
  return `${spelt}-${padded(date.getUTCMonth() + 1, 2)}-${padded(date.getUTCDate(), 2)}`;
}

export function printTimestamp(count: Whole, unit: Unit): string {
  const day = BigInt(DAY_SECONDS * 10 ** unit);
  const sinceMidnight = ((BigInt(count) % day) + day) % day;
  return `${printDate(Number((BigInt(count) - sinceMidnight) / day))}T${printClock(Number(sinceMidnight), unit)}Z`;
}

/** Undefined if it is no time of day. PostgreSQL's times go up to 24:00:00 itself. */
export function printTimeOfDay(count: Whole, unit: Unit): string | undefined {
  return count >= 0 && count <= DAY_SECONDS * 10 ** unit ? printClock(Number(count), unit) : undefined;
}

function printClock(count: number, unit: Unit): string {
  const fraction = count % 10 ** unit;
  const seconds = (count - fraction) / 10 ** unit;
  const [hour, minute] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${padded(hour, 2)}:${padded(minute, 2)}:${padded(seconds % 60, 2)}.${padded(fraction, unit)}`;
}

function padded(number: number, digits: number): string {
  return String(number).padStart(digits, '0');
}
