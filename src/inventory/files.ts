import path from 'node:path';
import { encodeContent } from '../formats/content.ts';
import type { Document, Format, Parser } from '../formats/document.ts';
import { decode, type Encoding } from '../formats/encoding.ts';
import { parserFor } from '../formats/parsers.ts';
import { TextError } from '../formats/syntax.ts';
import { asFailure, Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { readLinks } from '../host/links.ts';
import { sleep } from '../host/lock.ts';
import { isExecutable, MiB, readBytes, realPath, tryStat } from '../host/read.ts';
import type { ConfigFile } from '../store/state.ts';

/** A file as it was when read. */
export interface Snapshot {
  place: ConfigFile;
  /** Its path with links followed. */
  real: string;
  /** Undefined if there is no such file. */
  bytes: Buffer | undefined;
  encoding: Encoding;
  parse: Parser;
  document: Document;
}

const JUST_WRITTEN_MS = 1000;
/** How long a config file that was just emptied is waited for, since its program may be about to write it. */
const JUST_EMPTIED_MS = 3000;

/** TOML and YAML are parsed into a tree, which takes some 200 times the file's size. JSON is only scanned. */
export function sizeLimit(format: Format): number {
  return format === 'toml' || format === 'yaml' ? 2 * MiB : 256 * MiB;
}

/** Reads and parses a file. Returns `known` if the file's contents have not changed. */
export async function readSnapshot(
  host: Host,
  place: ConfigFile,
  { known, real = realPath(place.file) }: { known?: Snapshot; real?: string } = {},
): Promise<Snapshot> {
  const parse = await parserFor(place.format, place.oldBlocks);
  const started = Date.now();
  for (let attempt = 1; ; attempt++) {
    const bytes = readPlace(host, place, real);
    if (known?.real === real && (bytes && known.bytes ? bytes.equals(known.bytes) : bytes === known.bytes))
      return known;
    if (place.format === 'bytes') {
      const text = bytes ? encodeContent(bytes, isExecutable(host, real)) : '';
      return { place, real, bytes, encoding: 'utf8', parse, document: parse(text) };
    }
    // A client that writes in place shows an empty or cut-off file for a moment.
    const mayBeMidWrite = (): boolean =>
      attempt <= 3 && Math.abs(Date.now() - (tryStat(real)?.mtimeMs ?? 0)) < JUST_WRITTEN_MS;
    const age = (): number => Date.now() - (tryStat(real)?.mtimeMs ?? 0);
    if (
      bytes?.length === 0 &&
      ['json', 'toml', 'yaml'].includes(place.format) &&
      age() > -JUST_WRITTEN_MS &&
      age() < JUST_EMPTIED_MS
    ) {
      if (Date.now() - started > 2 * JUST_EMPTIED_MS)
        throw new Failure(
          'file-changed',
          `${tilde(host, place.file)} keeps being emptied.`,
          'Quit the client, then run the command again.',
        );
      await sleep(50);
      attempt = 0;
      continue;
    }
    try {
      const { text, encoding } = decode(bytes ?? Buffer.alloc(0));
      if (bytes?.length !== 0 || !mayBeMidWrite())
        return { place, real, bytes, encoding, parse, document: parse(text) };
    } catch (error) {
      if (!mayBeMidWrite()) throw fileFailure(host, place, error);
    }
    await sleep(25 * attempt);
  }
}

/**
 * Reads a file's bytes. A copied file counts as missing if a folder is at its path, or a file at its parent's,
 * since the same run may remove what is in the way.
 */
export function readPlace(host: Host, { file, format }: ConfigFile, real: string): Buffer | undefined {
  if (format === 'links') return readLinks(real);
  const isInTheWay =
    format === 'bytes' && (tryStat(real)?.isDirectory() ?? !tryStat(path.dirname(real))?.isDirectory());
  return isInTheWay ? undefined : readBytes(real, sizeLimit(format), tilde(host, file));
}

/** Any error about a file, as a message that names it. */
export function fileFailure(host: Host, place: Pick<ConfigFile, 'file'>, error: unknown): Failure {
  const shown = tilde(host, place.file);
  if (!(error instanceof TextError)) return asFailure(error, shown);
  return new Failure('invalid-file', error.in(shown), error.fix ?? 'Correct the file, then run the command again.');
}
