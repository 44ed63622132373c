import path from 'node:path';
import { readHead } from '../host/read.ts';

/** What a script needs in order to start: paths as written, and names that it looks up on PATH. */
export function findInterpreters(file: string): string[] {
  const head = readHead(file, 2048);
  const line = /^#![ \t]*([^\n]*)/.exec(head)?.[1];
  if (!line) return [];
  const [program = '', ...words] = line.split(/[ \t]+/);
  const viaEnv = path.basename(program) === 'env' ? words.find((word) => word && !/^-|=/.test(word)) : undefined;
  // asdf's shims hand over to `asdf`; pip and uv hand over to a Python whose path is long or has a space.
  const handOver = /^exec (asdf|mise) /m.exec(head)?.[1] ?? /^'''exec' ["']?(\/[^"'\n]+?)["']? "\$0"/m.exec(head)?.[1];
  return [viaEnv ?? program, ...(handOver ? [handOver] : [])];
}
