import type { Client } from '../clients/client.ts';
import { quotePosix } from '../formats/shell.ts';
import { Failure } from '../host/failure.ts';
import type { Expanded } from '../launch/as-client.ts';
import type { Probed } from './probe.ts';
import { findDroppedServer } from './tool-problems.ts';

/** What a probe proves for one client. `setup`, `migrate`, `secret set` and `doctor` all use this. */
export type Verdict =
  | { status: 'verified' }
  /** `login`: it asks for OAuth. `lacks-variables`: it did not start without them. `needs-variables`: it did, with this shell's. */
  | { status: 'unverified'; why: 'login' | 'lacks-variables' | 'needs-variables'; variables: string[] }
  | { status: 'failed'; failure: Failure };

export function judgeProbe(
  name: string,
  outcome: Probed,
  { launch, needs, unset, loginKey, startSeconds, key }: Expanded,
  client: Client,
): Verdict {
  const probed = (!client.triesSse && outcome.withoutSse) || outcome;
  if (probed.status === 'login') return { status: 'unverified', why: 'login', variables: unset };
  if (probed.status !== 'ok') {
    const mayLackThem =
      probed.status === 'unauthorized' ||
      launch.transport === 'stdio' ||
      unset.some((each) => launch.url.includes(each));
    if (unset.length > 0 && mayLackThem) return { status: 'unverified', why: 'lacks-variables', variables: unset };
    return { status: 'failed', failure: probeFailure(name, probed, key) };
  }
  if (!probed.answersInitialize && client.oldHandshakeOnly && !loginKey) {
    const message = `${name} speaks only protocol revision ${probed.revisions[0]}, which this client does not.`;
    const fix =
      launch.transport === 'stdio'
        ? 'Leave the client out with --skip-client, or ask the author to answer `initialize` too.'
        : 'Add --via bridge, which translates between the revisions.';
    return { status: 'failed', failure: new Failure('incompatible-protocol', message, fix) };
  }
  const dropped = findDroppedServer(name, probed.tools, client);
  if (dropped) return { status: 'failed', failure: dropped };
  if (probed.milliseconds > startSeconds * 1000) {
    const message = `${name} needs ${(probed.milliseconds / 1000).toFixed(1)} s to start, even on a second try, but ${client.name} waits ${startSeconds} s.`;
    const key = startLimitKey(client);
    const fix = key
      ? `If mcprig set it up, \`mcprig setup\` raises that limit, unless its manifest has a "startupTimeout". Otherwise give its entry a longer "${key}".`
      : 'Make it answer sooner, or leave the client out with --skip-client. If you have raised that limit, add --no-probe.';
    return { status: 'failed', failure: new Failure('probe-timeout', message, fix) };
  }
  return needs.length === 0
    ? { status: 'verified' }
    : { status: 'unverified', why: 'needs-variables', variables: needs };
}

/** The key by which an entry raises its client's limit for the start. */
export function startLimitKey({ dialect, timeoutCoversStart }: Client): string | undefined {
  return (timeoutCoversStart ? dialect.timeout : dialect.startupTimeout)?.key;
}

function probeFailure(name: string, { problem, stderr, stray, timedOut, status, cause }: Probed, key = 'KEY'): Failure {
  const quoted = [...stray, ...(stderr ? stderr.split('\n') : [])].map((line) => `\n  | ${line}`).join('');
  const message = `The server "${name}" ${problem}.${quoted}`;
  if (timedOut)
    return new Failure('probe-timeout', message, 'If it is only slow, give it longer with --timeout SECONDS.');
  if (status === 'unauthorized')
    return new Failure('unauthorized', message, "Give it a header, such as: --header 'Authorization=Bearer ${TOKEN}'");
  if (cause === 'login') return new Failure('login-expired', message, `Run: mcprig login ${quotePosix(name)}`);
  const fix = fixes.find(([pattern]) => pattern.test(String(cause)))?.[1];
  const general = stderr
    ? "See the server's error above. Correct that, then run the command again."
    : 'Check its command, arguments or URL.';
  return new Failure('probe-failed', message, fix?.replace('NAME KEY', () => `${quotePosix(name)} ${key}`) ?? general);
}

/** The next step, by the system's code or the HTTP status. */
const fixes: [RegExp, string][] = [
  [/^listing$/, 'The fault is at the server. Update it, or tell its author.'],
  [/^ENOENT$/, 'Its program was not found. Install it again, or give its full path.'],
  [/^(?:EACCES|ENOEXEC)$/, 'Its program cannot be run. Make it executable, or install it again.'],
  [/^ECONNREFUSED$/, 'Nothing listens at its address. Start the server, or correct the port.'],
  [/^(?:ENOTFOUND|EAI_AGAIN)$/, 'Its host name is not known. Check the URL, your connection, and HTTPS_PROXY.'],
  [
    /CERT|^UNABLE_TO_/,
    "Its certificate is not trusted. Add your company's CA certificate to the system's store, or point SSL_CERT_FILE at it.",
  ],
  [
    /^40[13]$/,
    'Its key is wrong or has expired. Add the server again with the right key. To replace a stored key, run: mcprig secret set NAME KEY',
  ],
  [/^40[45]$/, 'Check the path of its URL, and whether it needs --transport sse.'],
  [/^30\d$/, 'It redirects to another origin, to which its credentials must not be sent. Use the new address.'],
  [/^(?:5\d\d|429)$/, 'The fault is at the server. Try again later.'],
  [/^[A-Z_]+$/, 'Check your connection, and HTTPS_PROXY and NO_PROXY.'],
];
