import type { Span } from '../formats/syntax.ts';
import { isMap, type Json, mapValues, unique } from '../formats/value.ts';
import { assignedSecrets, embeddedSecrets } from './recognise.ts';

const MASK = '***';
/** A shorter value would match by chance. */
const SHORTEST = 4;

/** Finds where a text holds a secret. */
export type Finder = (text: string) => Span[];

/** Finds these values, also in their JSON and URL spellings, and tokens of a known shape. Its cost does not grow with their number. */
export function createFinder(known: Iterable<string>): Finder {
  const forms = new Set<string>();
  const lengths = new Map<string, Set<number>>();
  for (const value of new Set(known)) {
    const spellings = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
    for (const form of [...spellings, ...value.split('\n')].filter((each) => each.length >= SHORTEST)) {
      forms.add(form);
      const head = form.slice(0, SHORTEST);
      lengths.set(head, (lengths.get(head) ?? new Set<number>()).add(form.length));
    }
  }
  return (text) => {
    const spans = findSpans(text, embeddedSecrets(text));
    for (let start = 0; forms.size > 0 && start < text.length; start++) {
      for (const length of lengths.get(text.slice(start, start + SHORTEST)) ?? []) {
        if (forms.has(text.slice(start, start + length))) spans.push({ start, end: start + length });
      }
    }
    return spans;
  };
}

/** Finds every occurrence of these values. Meant for short lists. */
export function findSpans(text: string, values: string[]): Span[] {
  return unique(values).flatMap((value) => {
    const spans: Span[] = [];
    for (
      let at = value.length < SHORTEST ? -1 : text.indexOf(value);
      at !== -1;
      at = text.indexOf(value, at + value.length)
    )
      spans.push({ start: at, end: at + value.length });
    return spans;
  });
}

export function hide(text: string, spans: Span[]): string {
  let [result, done] = ['', 0];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start >= done) result += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

/** Hides what `find` finds, and whatever else in a text has the name or the shape of a credential. */
export function redact(text: string, find: Finder = createFinder([])): string {
  return hide(text, [...find(text), ...assignedSecrets(text)]);
}

/** A copy of a config value that is safe to print. */
export function redactValue(value: Json, known: string[]): Json {
  const find = createFinder(known);
  const copy = (each: Json): Json => {
    if (typeof each === 'string') return known.includes(each) ? MASK : redact(each, find);
    if (Array.isArray(each)) return each.map(copy);
    return isMap(each) ? mapValues(each, copy) : each;
  };
  return copy(value);
}
