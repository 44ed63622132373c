import type { Client } from '../clients/client.ts';
import { Failure } from '../host/failure.ts';
import type { Expanded } from './as-client.ts';
import type { Probed } from './probe.ts';

/** What a probe proves for one client. `setup`, `migrate`, `secret set` and `doctor` all go by this. */
export type Verdict =
  | { status: 'verified' }
  /** `login`: it asks for OAuth. `lacks-variables`: it did not start without them. `needs-variables`: it did, with this shell's. */
  | { status: 'unverified'; why: 'login' | 'lacks-variables' | 'needs-variables'; variables: string[] }
  | { status: 'failed'; failure: Failure };

export function verdictOf(name: string, probed: Probed, { launch, needs, unset }: Expanded, client: Client): Verdict {
  if (probed.status === 'login') return { status: 'unverified', why: 'login', variables: unset };
  if (probed.status !== 'ok') {
    const mayLackThem =
      probed.status === 'unauthorized' ||
      launch.transport === 'stdio' ||
      unset.some((each) => launch.url.includes(each));
    if (unset.length > 0 && mayLackThem) return { status: 'unverified', why: 'lacks-variables', variables: unset };
    return { status: 'failed', failure: probeFailure(name, probed) };
  }
  if (!probed.answersInitialize && client.oldHandshakeOnly) {
    const message = `${name} speaks only protocol revision ${probed.revisions[0]}, which this client does not.`;
    const fix = 'Leave the client out with --skip-client, or ask the author to answer `initialize` too.';
    return { status: 'failed', failure: new Failure('incompatible-protocol', message, fix) };
  }
  return needs.length === 0
    ? { status: 'verified' }
    : { status: 'unverified', why: 'needs-variables', variables: needs };
}

function probeFailure(name: string, { problem, stderr, stray, timedOut, status }: Probed): Failure {
  const quoted = [...stray, ...(stderr ? stderr.split('\n') : [])].map((line) => `\n  | ${line}`).join('');
  const message = `The server "${name}" ${problem}.${quoted}`;
  if (timedOut)
    return new Failure('probe-timeout', message, 'If it is only slow, give it longer with --timeout SECONDS.');
  if (status === 'unauthorized')
    return new Failure('unauthorized', message, "Give it a header, such as: --header 'Authorization=Bearer ${TOKEN}'");
  return new Failure('probe-failed', message, 'Fix the server or its settings, then run the command again.');
}
