import { readEntry } from '../clients/read-entry.ts';
import { hasReference, mark } from '../clients/references.ts';
import type { Launch, RemoteLaunch } from '../clients/spec.ts';
import { guessTransport } from '../clients/spec.ts';
import { isEmpty, unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { withInstall, withoutNewInstall } from '../inventory/installs.ts';
import { findAllowedForm } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import { rewriteEntry } from '../kinds/server-entry.ts';
import { keepHarmlessSettings } from '../kinds/server-replacement.ts';
import { describeDestinations } from '../launch/destination.ts';
import { decodeLaunch, encodeLaunch, toArgv, withInterpreter } from '../launch/encode.ts';
import { findDestination, readDelivery } from '../launch/remote.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import { fillSecrets } from '../manifest/variables.ts';
import { findLauncher } from '../resolve/entry-process.ts';
import { resolveRemoteEntry } from '../resolve/entry-remote.ts';
import type { ResolvedEntry } from '../resolve/entry-secrets.ts';
import { movedSecrets } from '../resolve/entry-secrets.ts';
import { findSelf } from '../resolve/paths.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import { isSecretName, looksSecret } from '../secrets/recognise.ts';
import { withoutSecretArguments } from '../sources/take-secrets.ts';
import type { Transform } from './transform.ts';

// Gives a hand-made entry another command or URL.

export interface Relaunch {
  /** The entry after the change. */
  entry: Entry;
  secrets: SecretUpdate[];
  diagnostics: Diagnostic[];
}

/**
 * If the destination changes, the entry's secrets, login settings and approvals are dropped. Returns
 * the reason as a string if the change is impossible.
 */
export function withNewLaunch(
  context: Context,
  entry: Entry,
  wanted: NonNullable<Transform['launch']>,
): Relaunch | string {
  const { name, client, at, project } = entry;
  const own = readEntry(at.dialect, entry.value);
  const [command = '', ...args] = 'argv' in wanted ? wanted.argv : [];
  const bare: Launch =
    'url' in wanted
      ? {
          transport: guessTransport(wanted.url),
          url: fillSecrets(wanted.url, (key) => mark({ kind: 'env', name: key })),
          headers: {},
        }
      : { transport: 'stdio', command, args, env: {} };
  const isSame = own !== undefined && findDestination(own, project) === findDestination({ launch: bare }, project);
  const isHarmless = ([key, text]: [string, string]): boolean =>
    isSame || !(hasReference(text) || isSecretName(key) || looksSecret(key, text));
  const kept = (table: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(table).filter(isHarmless));
  const delivery = readDelivery(own);
  const process = own?.launch.transport === 'stdio' && !delivery ? decodeLaunch(own.launch) : undefined;
  const slot = { ...entry, value: isSame ? entry.value : keepHarmlessSettings(at.dialect, entry.value) };
  const source = { ...slot, spec: { launch: bare } };
  const { timeout, startupTimeout, denyTools, onlyTools } = own ?? {};
  const settings = isSame ? own : { timeout, startupTimeout, denyTools, onlyTools };

  let resolved: Pick<ResolvedEntry, 'spec' | 'secrets'> | string;
  if (bare.transport === 'stdio') {
    const start = {
      ...(isSame && process),
      env: kept(process?.env),
      cwd: process?.cwd,
      secrets: (isSame && process?.secrets) || [],
    };
    resolved = startProcess(context, source, { ...start, argv: [command, ...args] });
  } else {
    const isSse = delivery?.remote.transport === 'sse' && guessTransport(delivery.remote.url) !== 'sse' && isSame;
    const remote: RemoteLaunch = {
      ...bare,
      transport: isSse ? 'sse' : bare.transport,
      headers: kept(delivery?.remote.headers),
    };
    const from = isSame && delivery ? { ...delivery, remote } : { remote, secrets: [] };
    const via = delivery?.via === 'bridge' ? 'bridge' : undefined;
    resolved = resolveRemoteEntry(context, isSame ? entry : source, from, { dialect: at.dialect, client, via });
  }
  if (typeof resolved === 'string') return resolved;
  const usual = { ...settings, ...resolved.spec };
  const allowed = entry.scope === 'project' ? undefined : findAllowedForm(context, { ...entry, spec: usual });
  const { value, misfits } = rewriteEntry(slot, entryName(client, name), allowed ?? usual);
  if (value === undefined) return misfits[0]?.reason as string;

  const had = Object.entries({ ...process?.env, ...delivery?.remote.headers }).filter((each) => !isHarmless(each));
  const lost = isSame
    ? []
    : unique([...had.map(([key]) => key), ...Object.keys(readStoredSecrets(context, entry).values)]);
  const message = `${name}: ${lost.join(', ')} was given for ${own && describeDestinations([findDestination(own, project)])}, so it is not carried over.`;
  return {
    entry: { ...entry, value, spec: readEntry(at.dialect, value) },
    secrets: resolved.secrets,
    diagnostics: lost.length > 0 ? [note('warn', 'wrong-destination', message)] : [],
  };
}

/** Builds the launch: resolves the launcher, and moves any credential in the arguments to a secret file. */
function startProcess(context: Context, entry: Entry, process: ProcessSpec): Pick<ResolvedEntry, 'spec' | 'secrets'> {
  const { host, options } = context;
  const { name, scope, project, at } = entry;
  const [program = '', ...rest] = process.argv;
  const values: Record<string, string> = {};
  const args = withoutSecretArguments(
    rest,
    { server: name, settled: new Set(), plain: options.plain ?? [] },
    (key, value) => {
      values[key] = value;
      return `{{${key}}}`;
    },
  );
  const portable = scope === 'project';
  const launcher = portable
    ? { command: program, args: [], path: [] }
    : findLauncher(context, program, process.env.PATH, project);
  const secrets = movedSecrets(context, entry, { values }, { from: 'user', purpose: 'arguments' });
  const next = {
    ...process,
    argv: [...toArgv(launcher), ...args],
    path: undefined,
    fill: isEmpty(values) ? undefined : Object.keys(values),
    secrets: unique([...process.secrets, ...secrets.map(({ id }) => id)]),
  };
  const usual = withInterpreter({ ...next, installed: undefined }, launcher);
  // An entry that ran an installed package keeps running one.
  const installed = process.installed && withInstall(context, usual, [], project);
  const launch = encodeLaunch(host, installed ? withoutNewInstall(context, installed) : usual, {
    dialect: at.dialect,
    portable,
    self: findSelf(context),
  });
  return { spec: { launch }, secrets };
}
