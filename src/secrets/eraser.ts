import type { Json } from '../formats/value.ts';
import { isMap, mapValues, unique } from '../formats/value.ts';
import { isSecretName } from './recognise.ts';

// Finds and erases given secrets in stored config values and in whole files.

/** Replaces an erased secret. It looks like a placeholder, so it is never mistaken for a real value. */
const ERASED = '<DELETED_SECRET>';
const PIECE = 6;

export interface Eraser {
  isIn: (text: string) => boolean;
  /** Also matches part of a secret, such as one cut off at the edge of a patch's context. */
  isPartlyIn: (text: string) => boolean;
  /** `name` is the key or the flag that the value belongs to. */
  erase: (value: Json, name?: string) => Json;
}

export function hasErasedSecret(value: Json | undefined): boolean {
  return JSON.stringify(value ?? null).includes(ERASED);
}

/** A password such as `postgres` is an ordinary word too, so it counts only where a credential belongs. Any other value counts anywhere. */
export function createEraser({ values, names }: { values: string[]; names: string[] }): Eraser {
  const words = values.filter((value) => value.length < 8 || /^[A-Za-z]{1,15}$/.test(value));
  const forms = unique(values.filter((value) => !words.includes(value)).flatMap(spellings));
  const anywhere = new RegExp(alternatives(forms), 'g');
  const word = new RegExp(`(?<![\\w-])(?:${alternatives(words.flatMap(spellings))})(?![\\w-])`, 'g');
  const isSecretKey = (name: string): boolean => names.includes(name) || isSecretName(name);
  const isCredentialAt = (text: string, start: number, end: number): boolean => {
    const before = text.slice(Math.max(start - 120, 0), start);
    const [, key = ''] =
      /(?<![\w.-])([\w.-]+)[\\"']*(?:\s*[:=]|(?<=--[\w-]+[\\"']*)[,\s])[\s\\"'-]*(?:(?:Bearer|Basic|Token) )?$/.exec(
        before,
      ) ?? [];
    return isSecretKey(key) || (before.endsWith(':') && text[end] === '@');
  };
  const eraseIn = (text: string): string =>
    text
      .replaceAll(anywhere, ERASED)
      .replaceAll(word, (found, start: number, whole: string) =>
        isCredentialAt(whole, start, start + found.length) ? ERASED : found,
      );
  const erase = (value: Json, name = ''): Json => {
    if (typeof value === 'string')
      return isSecretKey(name) ? value.replaceAll(anywhere, ERASED).replaceAll(word, ERASED) : eraseIn(value);
    if (Array.isArray(value))
      return value.map((item, at) => erase(item, /^--/.test(String(value[at - 1])) ? String(value[at - 1]) : ''));
    return isMap(value) ? mapValues(value, erase) : value;
  };
  const hasPiece = (text: string, form: string): boolean =>
    text.includes(form.slice(0, PIECE)) ||
    text.includes(form.slice(-PIECE)) ||
    (text.length > PIECE && form.includes(text));
  return {
    erase,
    isIn: (text) => eraseIn(text) !== text,
    isPartlyIn: (text) => [...forms, ...words].some((form) => hasPiece(text, form)),
  };
}

/** The forms a value can take in a config file or in the journal. Each line of a multi-line value counts too. */
function spellings(value: string): string[] {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  return [value, ...value.split('\n').filter((line) => line.length >= 16 && !line.startsWith('-----'))].flatMap(
    (each) => [
      escaped(escaped(each)),
      escaped(each),
      encodeURIComponent(each.toWellFormed()),
      each.replaceAll("'", "''"),
      each,
    ],
  );
}

function alternatives(texts: string[]): string {
  const longestFirst = texts.toSorted((a, b) => b.length - a.length);
  return longestFirst.map((text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|') || '(?!)';
}
