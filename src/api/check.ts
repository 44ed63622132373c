import type { Code } from '../host/codes.ts';
import type { Diagnostic } from '../host/diagnostic.ts';

/** One line of a diagnosis. A `fail` or `warn` comes with its code and its fix. */
export interface CheckLine {
  name: string;
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
  code?: Code;
}

export function passed(name: string, detail: string): CheckLine {
  return { name, status: 'ok', detail, fix: null };
}

export function lineOf(name: string, { level, code, message, fix }: Diagnostic): CheckLine {
  return {
    name,
    status: level === 'error' ? 'fail' : level === 'skip' ? 'skip' : 'warn',
    detail: message,
    fix: fix ?? null,
    code,
  };
}
