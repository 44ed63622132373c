import { HIDDEN } from '../formats/diff.ts';
import type { Document, Scalar } from '../formats/document.ts';
import { splitWords } from '../formats/shell.ts';
import { lineEnd, type Span, splice } from '../formats/syntax.ts';
import { isMap, type Json } from '../formats/value.ts';
import { assignedSecrets, looksRandom, secretsIn, secretsInArguments, variableMaps } from './recognise.ts';
import { type Finder, findSpans } from './redact.ts';

export interface Masking {
  /** The parts of the text that will be shown, in order. */
  parts: Span[];
  /** The values that mcprig writes, which hold no secret that it knows of. */
  own: Json[];
  /** In plain text: the parts that mcprig writes. */
  written: Span[];
  /** Secrets to look for in the text that is not mcprig's. */
  find: Finder;
}

/**
 * A document's text at the same length, with each secret in the shown parts overwritten by HIDDEN. A value is judged
 * as parsed and hidden where it stands, so no escape can get it past; and mcprig's own values are never searched for
 * known secrets, so a manifest cannot hide a command by calling it one.
 */
export function masked(document: Document, { parts, own, written, find }: Masking): string {
  const { text } = document;
  const ours = new Set(own.flatMap((value) => labelled(value, '')));
  const scalars = document.scalars?.((span) => overlaps(parts, span)).sort((a, b) => a.start - b.start);
  const spans = (scalars ?? []).flatMap((scalar) => {
    const name = scalar.path.findLast((key) => typeof key === 'string') ?? '';
    const isOurs = ours.has(label(name, scalar.value));
    return inText(text, scalar, isOurs ? ownSecrets(document, scalar) : foreignSecrets(document, scalar, name, find));
  });

  // Keys and comments lie between the values. Each part is read with a margin, so that no secret is cut in two.
  const skipped = scalars ?? written;
  let next = 0;
  for (const part of parts) {
    let start = Math.max(skipped[next - 1]?.end ?? 0, part.start - (scalars ? 0 : MARGIN));
    const between = (end: number): void => {
      const gap = text.slice(start, end);
      if (scalars && !/[#/]/.test(gap)) return;
      for (const span of [
        ...find(gap),
        ...assignedSecrets(gap),
        ...findSpans(gap, keyLikeWords(scalars ? commentsIn(gap) : gap)),
      ])
        spans.push({ start: start + span.start, end: start + span.end });
    };
    for (; (skipped[next]?.start ?? Number.POSITIVE_INFINITY) < part.end; next++) {
      between((skipped[next] as Span).start);
      start = (skipped[next] as Span).end;
    }
    between(
      Math.min(
        skipped[next]?.start ?? text.length,
        scalars ? lineEnd(text, part.end - 1) : text.length,
        part.end + MARGIN,
      ),
    );
  }

  let done = 0;
  const splices = spans
    .sort((a, b) => a.start - b.start)
    .flatMap((span) => {
      const start = Math.max(span.start, done);
      done = Math.max(done, span.end);
      return start < done ? [{ start, end: done, insert: text.slice(start, done).replaceAll(/[^\r\n]/g, HIDDEN) }] : [];
    });
  return splices.length > 0 ? splice(text, splices) : text;
}

const MARGIN = 4096;
const pinnedCommit = /^(?:github:|git\+)\S*#[\da-f]{40,64}$/;

/** The credentials among the words of a command that is about to run. Text that a shell could act on is never one. */
export function hiddenWords(argv: string[]): string[] {
  return secretsInArguments(argv).filter(
    (secret) => !/[;|&`<>]|\$\(|\s/.test(secret.replace(/^(?:Bearer|Basic) /, '')),
  );
}

/** Only `--force` gets a credential into one of our own values. */
function ownSecrets(document: Document, scalar: Scalar): string[] {
  const value = String(scalar.value);
  return hiddenWords([previousItem(document, scalar), value, ...(value.includes(' ') ? splitWords(value) : [])]);
}

function foreignSecrets(document: Document, scalar: Scalar, name: string, find: Finder): string[] {
  const value = String(scalar.value);
  const isVariable = typeof scalar.path.at(-1) === 'string' && variableMaps.test(String(scalar.path.at(-2)));
  // A list of variables' names, such as Goose's `env_keys`, holds none of their values.
  if (/^env_(?:keys|vars)$/.test(name) || (typeof scalar.value !== 'string' && !isVariable)) return [];
  const words = [previousItem(document, scalar), value, ...(value.includes(' ') ? splitWords(value) : [])];
  return [
    ...secretsIn(value, true, name, isVariable),
    ...secretsInArguments(words).filter((secret) => value.includes(secret)),
    ...(typeof scalar.path.at(-1) === 'number' ? words.filter((_, at) => /^-[akt]$/.test(words[at - 1] ?? '')) : []),
    ...(/^(?:command|cmd|url|uri|cwd|name)$/.test(name) && !value.includes(' ')
      ? []
      : keyLikeWords(value.replace(pinnedCommit, ''))),
    ...[...find(value), ...assignedSecrets(value)].map(({ start, end }) => value.slice(start, end)),
  ];
}

/** Words that could be a key which nothing marks as one. In text that is not mcprig's, hiding too much costs little. */
function keyLikeWords(text: string): string[] {
  return (text.match(/(?<![\w+/=.@\\-])\w[\w+/=-]{9,}(?![\w+/=@\\-]|\.\w)/g) ?? []).filter(
    (word) => looksRandom(word, 10) || (/\d/.test(word) && /[A-Za-z]/.test(word) && !word.includes('/')),
  );
}

function commentsIn(gap: string): string {
  return gap.match(/(?:#|\/\/).*|\/\*.*?\*\//gs)?.join('\n') ?? '';
}

/** The flag before an argument tells whether it is a credential. */
function previousItem(document: Document, { path }: Scalar): string {
  const at = path.at(-1);
  try {
    return typeof at === 'number' && at > 0 ? String(document.get([...path.slice(0, -1), at - 1])) : '';
  } catch {
    return '--secret'; // Unreadable below a duplicate key, so assume that it marks a secret.
  }
}

/** The spans of these secrets within a scalar. If it has escapes or is folded, the span is the whole scalar. */
function inText(text: string, { start, end, value }: Scalar, found: string[]): Span[] {
  const secrets = found.filter((secret) => String(value).includes(secret));
  if (secrets.length === 0) return [];
  const raw = text.slice(start, end);
  const isPlain = raw.includes(String(value)) && secrets.every((secret) => findSpans(raw, [secret]).length > 0);
  if (isPlain) return findSpans(raw, secrets).map((span) => ({ start: start + span.start, end: start + span.end }));
  const quote = /^["']/.test(raw) ? 1 : 0;
  return [{ start: start + quote, end: end - quote }];
}

function label(name: string, value: Json): string {
  return `${name}\0${value}`;
}

function labelled(value: Json, name: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => labelled(item, name));
  return isMap(value) ? Object.entries(value).flatMap(([key, child]) => labelled(child, key)) : [label(name, value)];
}

function overlaps(parts: Span[], { start, end }: Span): boolean {
  let [low, high] = [0, parts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((parts[middle] as Span).end <= start) low = middle + 1;
    else high = middle;
  }
  return (parts[low]?.start ?? end) < end;
}
