import { quotePosix } from '../formats/shell.ts';
import type { Code } from '../host/codes.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';

/** One line of a diagnosis. A `fail` or `warn` comes with its code and its fix. */
export interface CheckLine {
  name: string;
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
  code?: Code;
  /** The entry that it is about. */
  about?: { server: string; client: string; place: string; isProbe?: boolean };
  /** From a probe: how many tools this entry offers its client. */
  offered?: { entry: Entry; count: number };
  /** Shown only if the user asks for more detail. */
  isDetail?: true;
}

export function aboutEntry(
  { host }: Context,
  { name, client, scope, project }: Entry,
  lines: CheckLine[],
  isProbe?: true,
): CheckLine[] {
  const about = {
    server: name,
    client: client.name,
    place: `${scope}${project ? `, ${tilde(host, project)}` : ''}`,
    isProbe,
  };
  const isDead = ({ status, code }: CheckLine): boolean =>
    status === 'fail' && /^(?:missing-(?:launcher|script)|probe-failed)$/.test(code ?? '');
  return lines.map((line) => ({
    ...line,
    about,
    ...(isDead(line) && {
      fix: `${line.fix?.replace(/: (mcprig .*)$/, ' `$1`').replace(/\.?$/, '.')} Or remove it: mcprig remove ${quotePosix(name)}`,
    }),
  }));
}

export function passed(name: string, detail: string): CheckLine {
  return { name, status: 'ok', detail, fix: null };
}

export function toCheckLine(name: string, { level, code, message, fix }: Diagnostic): CheckLine {
  return {
    name,
    status: level === 'error' ? 'fail' : level === 'skip' ? 'skip' : 'warn',
    detail: message,
    fix: fix ?? null,
    code,
  };
}
