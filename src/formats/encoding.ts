import { TextError } from './syntax.ts';

export type Encoding = 'utf8' | 'utf8-bom' | 'utf16le' | 'utf16be';

const marks: [Encoding, Buffer][] = [
  ['utf8-bom', Buffer.from([0xef, 0xbb, 0xbf])],
  ['utf16le', Buffer.from([0xff, 0xfe])],
  ['utf16be', Buffer.from([0xfe, 0xff])],
];

/** Bytes as text. Whatever `encode` could not turn back into the same bytes is refused. */
export function decode(bytes: Buffer): { text: string; encoding: Encoding } {
  const encoding = marks.find(([, mark]) => mark.equals(bytes.subarray(0, mark.length)))?.[0] ?? 'utf8';
  const label = encoding === 'utf16le' ? 'utf-16le' : encoding === 'utf16be' ? 'utf-16be' : 'utf-8';
  const fix = 'Save the file as UTF-8.';
  let text: string;
  try {
    text = new TextDecoder(label, { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder(label).decode(bytes);
    throw new TextError(`this is not valid ${label.toUpperCase()}`, { text, offset: text.indexOf('\ufffd') }, fix);
  }
  const zero = text.indexOf('\0');
  if (zero !== -1) throw new TextError('a NUL byte; this may be UTF-16 with no BOM', { text, offset: zero }, fix);
  return { text, encoding };
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf8') return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === 'utf8-bom' ? 'utf8' : 'utf16le');
  return encoding === 'utf16be' ? bytes.swap16() : bytes;
}
