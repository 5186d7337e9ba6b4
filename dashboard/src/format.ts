import type { Job } from "./types";

/** A format is slow to make, and the map needs only one. */
function lazily<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const decimals = lazily(
  () => new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }),
);
const clocks = lazily(
  () => new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
);
const exactClocks = lazily(
  () => new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }),
);
const days = lazily(() => new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }));

export const whole = (value: number) => numbers.format(value);
export const decimal = (value: number) => decimals().format(value);
export const count = (value: number, noun: string) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (part: number, all: number) => `${all > 0 ? (100 * part) / all : 0}%`;
export const sum = <T>(items: Iterable<T>, of: (item: T) => number) =>
  [...items].reduce((all, one) => all + of(one), 0);

export function duration(ms: number): string {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  const hours = Math.floor(seconds / 3600);
  const text =
    hours < 24 ? `${hours}h ${Math.floor(seconds / 60) % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
  return text.replace(/ 0.$/, "");
}

export function clock(ms: number, withSeconds = false): string {
  const time = (withSeconds ? exactClocks : clocks)().format(ms);
  const day = days().format(ms);
  return day === days().format(Date.now()) ? time : `${day} ${time}`;
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const inOrder = (jobs: Iterable<Job>) =>
  [...jobs].sort((a, b) => a.rank - b.rank || (a.position ?? 0) - (b.position ?? 0) || byName(a.key, b.key));

export function grouped<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

/** They suit both themes. */
const PALETTE = [
  "#3b74e0",
  "#e8892b",
  "#9a63d6",
  "#17a2a8",
  "#d9569b",
  "#8a9a2b",
  "#a9714b",
  "#5fb0f0",
  "#7f8794",
];
export const COLOURS = PALETTE.length;
export const colour = (index: number) => PALETTE[index % COLOURS] as string;
