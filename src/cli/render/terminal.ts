import fs from 'node:fs';
import { oneLine } from '../../formats/words.ts';
import { attempt, errorCode } from '../../host/failure.ts';
import { type Host, isInCi, variable } from '../../host/host.ts';
import { pause } from '../../host/pause.ts';

export type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'bold' | 'dim';

/** The output streams and their capabilities. */
export interface Terminal {
  /** Whether questions can be asked and progress drawn. */
  interactive: boolean;
  /** Standard output carries one JSON document and nothing else. */
  json: boolean;
  verbose: boolean;
  columns: number;
  paint: (colour: Colour, text: string) => string;
  /** Prose for standard output, wrapped in a terminal. */
  say: (...lines: (string | string[])[]) => void;
  /** Like `say`, for standard error. */
  complain: (...lines: (string | string[])[]) => void;
  /** Exact text for standard output. */
  print: (text: string) => void;
  /** Why standard output could not be written, if it could not. */
  outputError: () => unknown;
}

const codes: Record<Colour, [number, number]> = {
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
  bold: [1, 22],
  dim: [2, 22],
};

/** Receives the text that would go to standard output (1) or standard error (2). */
export type Output = (descriptor: 1 | 2, text: string) => void;

/** With `output`, the process's own streams are not used, and nothing can be asked. */
export function terminalFor(
  host: Host,
  flags: { json?: boolean; verbose?: boolean; readsInput?: boolean },
  output?: Output,
): Terminal {
  const json = flags.json ?? false;
  // Check the descriptor first, to avoid the start-up cost of Node's streams for a pipe or a file.
  const isTerminal = (descriptor: 0 | 1): boolean =>
    isDevice(descriptor) && (descriptor === 0 ? process.stdin : process.stdout).isTTY === true;
  const onScreen = !output && isTerminal(1) && host.env.TERM !== 'dumb';
  const inCi = isInCi(host);
  const forced = !['0', undefined].includes(variable(host, 'FORCE_COLOR'));
  const coloured = !variable(host, 'NO_COLOR') && (forced || (onScreen && !inCi));
  const columns = (onScreen && process.stdout.columns) || Number.POSITIVE_INFINITY;
  let outputError: unknown;
  // A write error is reported only at the end, so that it cannot stop a run that is writing files.
  const writeToStream: Output = (descriptor, text) => {
    const stream = isDevice(descriptor) ? (descriptor === 1 ? process.stdout : process.stderr) : undefined;
    try {
      if (stream?.isTTY) stream.write(text);
      else writeAll(descriptor, Buffer.from(text));
    } catch (error) {
      // A reader that closes the pipe early, as `head` does, is not an error.
      if (descriptor === 1 && !['EPIPE', 'EOF', 'ECONNRESET'].includes(errorCode(error) ?? '')) outputError ??= error;
    }
  };
  const write = output ?? writeToStream;
  const prose = (descriptor: 1 | 2, lines: string[]): void => {
    const wrapped = lines
      .flatMap((line) => line.split('\n'))
      .map((line) => `${wrap(replaceControlCharacters(line), columns)}\n`);
    if (!json && wrapped.length > 0) write(descriptor, wrapped.join(''));
  };
  return {
    interactive: onScreen && !inCi && !json && (isTerminal(0) || (flags.readsInput === true && hasKeyboard(host))),
    json,
    verbose: flags.verbose ?? false,
    columns,
    paint: (colour, text) => (coloured ? `\x1b[${codes[colour][0]}m${text}\x1b[${codes[colour][1]}m` : text),
    say: (...lines) => prose(1, lines.flat()),
    complain: (...lines) => prose(2, lines.flat()),
    print: (text) => write(1, text),
    outputError: () => outputError,
  };
}

export function printDocument(terminal: Terminal, exitCode: number, fields: object): void {
  const text = JSON.stringify({ schemaVersion: 1, ok: exitCode === 0, exitCode, ...fields }, null, 2);
  // JSON.stringify does not escape these control characters, and a terminal would interpret them.
  const escaped = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
  terminal.print(`${text.replaceAll(/[\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g, escaped)}\n`);
}

/** Prints a coloured diff. Its `#` comments are wrapped. Set `wraps` for a summary, whose lines are all prose. */
export function printDiff(terminal: Terminal, lines: string[], wraps = false): void {
  const colourOf = (line: string): Colour | undefined =>
    /^(?:---|\+\+\+) /.test(line) ? 'bold' : ({ '+': 'green', '-': 'red', '@': 'cyan' } as const)[line.charAt(0)];
  const painted = lines.map((line) => {
    const [colour, text] = [colourOf(line), replaceControlCharacters(oneLine(line).replaceAll('\x1b', '\ufffd'))];
    if (colour) return terminal.paint(colour, text);
    return text.startsWith('# ') && !wraps ? wrap(text, terminal.columns) : text;
  });
  if (wraps) terminal.say(painted, '');
  else if (!terminal.json && lines.length > 0) terminal.print(`${painted.join('\n')}\n\n`);
}

/** With `--json` there is no preview, but what is about to run is still shown, on standard error. */
export function printScripts(lines: string[]): void {
  attempt(() => writeAll(2, Buffer.from(lines.map((line) => `${replaceControlCharacters(line)}\n`).join(''))));
}

/** Text from a file or a manifest must not move the cursor, or it could hide part of a preview. */
function replaceControlCharacters(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed.
  const unsafe = /\x1b(?!\[(?:[12]|22|3[12369])m)|[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f\p{Bidi_Control}]/gu;
  return text.replaceAll(unsafe, '\ufffd');
}

/** Wraps a line of prose, aligning continuation lines with its first word. */
export function wrap(line: string, columns: number): string {
  if (columns === Number.POSITIVE_INFINITY) return line;
  const { wrapProse } = require('./width.ts') as typeof import('./width.ts');
  return wrapProse(line, columns);
}

/** The terminal's input device, for reading keys when standard input is piped. */
export function keyboardPath(host: Host): string {
  return host.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty';
}

function hasKeyboard(host: Host): boolean {
  return attempt(() => [fs.closeSync(fs.openSync(keyboardPath(host), 'r+'))]) !== undefined;
}

function isDevice(descriptor: number): boolean {
  try {
    return fs.fstatSync(descriptor).isCharacterDevice();
  } catch {
    return false;
  }
}

function writeAll(descriptor: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += fs.writeSync(descriptor, bytes, done);
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') throw error;
      pause(5);
    }
  }
}
