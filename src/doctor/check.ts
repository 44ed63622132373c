import type { Run } from '../engine/run.ts';
import type { Entry } from '../engine/scan.ts';
import { tilde } from '../host/host.ts';

/** One line of a diagnosis. A `fail` or `warn` comes with its fix. */
export interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
}

/** Something wrong with an entry. `state` is its short name in `list`. */
export interface Fault {
  status: 'warn' | 'fail';
  state: string;
  detail: string;
  fix: string;
}

export function entryLabel({ host }: Run, { name, client, scope, project }: Entry): string {
  return `${name} in ${client.name} (${scope}${project ? `, ${tilde(host, project)}` : ''})`;
}
