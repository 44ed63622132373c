import type { Disk } from '../clients/paths.ts';
import { decode } from '../formats/encoding.ts';
import { parseJson } from '../formats/json.ts';
import { attempt } from '../host/failure.ts';
import { cached } from '../host/memo.ts';
import { exists, MiB, namesIn, readBytes, readHead } from '../host/read.ts';

/** The read-only disk access that client definitions use. Each file is read once. */
export function openDisk(isThere: (file: string) => boolean = exists): Disk {
  const documents = cached((file) => {
    const bytes = isThere(file) ? readBytes(file, 256 * MiB) : undefined;
    // Loaded on demand, as in `parserFor`.
    const parse = file.endsWith('.toml')
      ? (require('../formats/toml.ts') as typeof import('../formats/toml.ts')).parseToml
      : parseJson;
    return bytes && parse(decode(bytes).text);
  });
  return {
    exists: isThere,
    namesIn,
    firstLine: (file) => readHead(file, 4096).split('\n')[0]?.trim() ?? '',
    peek: (file, keys) => (isThere(file) ? attempt(() => documents(file)?.get(keys)) : undefined),
  };
}
