import path from 'node:path';
import { expansions } from '../clients/expansion.ts';
import { referencesIn } from '../clients/references.ts';
import type { Launch, ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { quotePath, quotePosix } from '../formats/shell.ts';
import { mapValues, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, toDiagnostic } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { isProjectFile, trackedFiles } from '../host/git.ts';
import { absolutePath, type Env, type Host, tilde, variable } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { tryStat } from '../host/read.ts';
import type { Expanded } from '../launch/as-client.ts';
import { isGivenFor } from '../launch/as-client.ts';
import { wrongDestination } from '../launch/deliver.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { findDestination, readDelivery } from '../launch/remote.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { findInput } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { PROJECT_PREFIX, readSecretFile, type SecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { embeddedSecrets, looksSecret, secretsInArguments } from '../secrets/recognise.ts';
import { serverFor } from '../sources/overrides.ts';
import type { Receipt, Setup } from '../store/state.ts';
import type { Context } from './context.ts';
import { fault } from './launcher-faults.ts';
import type { Entry } from './scan.ts';
import { isRepositoryEntry, scan } from './scan.ts';

/** Finds credentials that will not reach the server, and credentials that are stored in plain text. */
export async function secretFaults(
  context: Context,
  entry: Entry,
  expanded: Expanded,
  declared?: Server,
): Promise<Diagnostic[]> {
  const { host } = context;
  const { client, name, project } = entry;
  const { launch } = expanded;
  const faults = launch.transport === 'stdio' ? deliveryFaults(context, entry, { ...expanded, launch }, declared) : [];
  for (const unset of expanded.unset.filter((each) => !each.startsWith('input:'))) {
    const message = `it needs the variable ${unset}, which this shell does not have.`;
    faults.push(fault('warn', 'unset-variable', message, `Set ${unset} where ${client.name} starts.`));
  }

  const exposed = plainSecrets(entry);
  if (exposed.length === 0) return faults;
  const { file } = entry.at.place;
  const isTracked = entry.inProject && (await isTrackedFile(context, project as string, file));
  const move =
    plainVariables(entry.spec?.launch, entry).length > 0 || (readDelivery(entry.spec) && !entry.receipt)
      ? 'To store it privately, run: mcprig doctor --fix'
      : `Set up ${name} again with a variable in place of the secret.`;
  const message = `a secret (${exposed.join(', ')}) is stored in plain text in ${tilde(host, file)}${isTracked ? ', which git tracks' : ''}.`;
  return [
    ...faults,
    fault(
      isTracked ? 'error' : 'warn',
      'plain-secret',
      message,
      isTracked ? `Revoke it, since git's history keeps it. ${move}` : move,
    ),
  ];
}

/** Finds credentials in git-tracked files of these setups' projects, including in entries mcprig did not write. */
export async function committedSecrets(context: Context, setups: Setup[]): Promise<Diagnostic[]> {
  const projects = setups.flatMap(({ scope, project }) => (scope === 'project' && project) || []);
  const entries =
    projects.length > 0
      ? (await scan(context)).entries.filter(({ inProject, project = '' }) => inProject && projects.includes(project))
      : [];
  const found: Diagnostic[] = [];
  for (const entry of uniqueBy(entries, ({ key }) => key)) {
    // A literal value in a manifest was already judged not to be a secret, but a fresh clone has no receipt for it.
    const receipt = { ...entry.receipt, value: setups.map(({ manifest }) => manifest) } as Receipt;
    const [exposed, { file }] = [plainSecrets({ ...entry, receipt }), entry.at.place];
    if (exposed.length === 0 || entry.parked || !(await isTrackedFile(context, entry.project as string, file)))
      continue;
    const message = `${entry.name} has a secret (${exposed.join(', ')}) in plain text in ${tilde(context.host, file)}, which git tracks. Revoke the secret, and remove it from the file.`;
    found.push(difference('plain-secret', message));
  }
  return found;
}

/** The variables that hold a credential in plain text. Values that mcprig wrote were already judged not secret. */
export function plainVariables(launch: Launch | undefined, entry?: Entry): string[] {
  const variables = launch?.transport === 'stdio' ? Object.entries(decodeLaunch(launch).env) : [];
  return variables
    .filter(([name, value]) => looksSecret(name, value) && !isPlaceholder(value, name) && !wasWritten(entry, value))
    .map(([name]) => name);
}

/** A project's entry that mcprig did not write may be someone else's, so a file that it names is read only inside the project. */
export function mayRead(context: Context, entry: Entry, file: string): boolean {
  return (
    !(isRepositoryEntry(entry) || entry.scope === 'project') ||
    isProjectFile(entry.project as string, context.real(file))
  );
}

/** An entry from a repository could name any secret file, so it may load only those of its own project. */
export function mayLoad(entry: Entry, id: string): boolean {
  return !isRepositoryEntry(entry) || id.startsWith(PROJECT_PREFIX);
}

const isTrackedFile = memoize(
  async ({ host }: Context, project: string, file: string) => (await trackedFiles(host, project, [file])).size > 0,
);

export function wasWritten(entry: Entry | undefined, value: string): boolean {
  return (
    entry?.receipt !== undefined && JSON.stringify(entry.receipt.value).includes(JSON.stringify(value).slice(1, -1))
  );
}

/** Where an entry has a credential in plain text, in words. */
export function plainSecrets(entry: Entry): string[] {
  const launch = readDelivery(entry.spec)?.remote ?? entry.spec?.launch;
  if (!launch) return [];
  if (launch.transport === 'stdio')
    return [
      ...plainVariables(launch, entry),
      ...(secretsInArguments(decodeLaunch(launch).argv).some(
        (value) => !isPlaceholder(value) && !wasWritten(entry, value),
      )
        ? ['an argument']
        : []),
    ];
  const headers = Object.entries(launch.headers).filter(
    ([name, value]) => looksSecret(name, value) && !isPlaceholder(value, name) && !wasWritten(entry, value),
  );
  return [
    ...headers.map(([name]) => `the header ${name}`),
    ...(embeddedSecrets(launch.url).some((value) => !wasWritten(entry, value)) ? ['the URL'] : []),
  ];
}

function deliveryFaults(
  context: Context,
  entry: Entry,
  expanded: Expanded<StdioLaunch>,
  declared?: Server,
): Diagnostic[] {
  const { host } = context;
  const { client, name, project, setup } = entry;
  const process = decodeLaunch(expanded.launch);
  const flagged = declared?.envFileFlag
    ? process.argv[process.argv.indexOf(declared.envFileFlag) + 1 || -1]
    : undefined;
  const envFiles = [expanded.envFile, process.envFile, flagged]
    .flatMap((file) => (file === undefined ? [] : [path.resolve(project ?? '/', file)]))
    .filter((file) => mayRead(context, entry, file));
  const inEnvFiles: Env = Object.assign(
    {},
    ...envFiles.toReversed().map((file) => attempt(() => readEnvFile(host, file))),
  );

  const faults: Diagnostic[] = [];
  const arriving = { ...process.env };
  for (const id of process.secrets) {
    try {
      const file = secretPath(host, id, project, expanded.launch.env);
      const stored = secretFileAt(context, file);
      const names = declared ? secretNames(declared) : [];
      // Without its secret file, a project-scope entry falls back on environment variables.
      if (!stored && id.startsWith(PROJECT_PREFIX) && names.length > 0 && names.every((key) => variable(host, key)))
        return [];
      if (!stored && setup?.idle?.includes(name)) {
        const message =
          "mcprig.local.json disables it, but this client reads the team's file, and would start it without its secrets.";
        return [fault('warn', 'missing-secret', message, "Switch it off in the client's own settings.")];
      }
      if (!stored) {
        // In a fresh clone there is no setup yet, but the project's manifest declares the secrets.
        const fix =
          setup || names.length > 0
            ? `${names.length > 0 ? `Export ${names.join(', ')}` : 'Export its secrets'}, then run: mcprig setup${!setup || setup.source ? '' : ' --all'}`
            : `Store each of its secrets again; see: mcprig secret set --help`;
        return [fault('error', 'missing-secret', `its secret file ${tilde(host, file)} is missing.`, fix)];
      }
      if (!isGivenFor(stored, entry.spec as ServerSpec))
        return [toDiagnostic(wrongDestination(stored, findDestination(entry.spec as ServerSpec)))];
      Object.assign(
        arriving,
        mapValues(stored.commands ?? {}, () => '-'),
        secretEnvironment(stored),
      );
      faults.push(...storedFaults(host, name, { file, stored }, inEnvFiles));
    } catch (error) {
      return [{ ...toDiagnostic(error), code: 'missing-secret' }];
    }
  }

  const lost = (message: string, fix: string): number => faults.push(fault('error', 'missing-secret', message, fix));
  const again = (key: string): string =>
    `Export ${key}, then run: mcprig edit ${quotePosix(name)} --env ${key}="$${key}"`;
  for (const [key, value] of Object.entries(arriving)) {
    if (looksSecret(key, value) && isPlaceholder(value)) lost(`${key} still holds a README's placeholder.`, again(key));
  }
  const wanted =
    setup && declared?.envFile && absolutePath(host, setup.folder, expandFor(host, setup, declared.envFile));
  if (
    wanted &&
    entry.scope !== 'project' &&
    context.exists(wanted) &&
    process.envFile !== wanted &&
    flagged !== wanted
  ) {
    const message = `its env file ${tilde(host, wanted)} exists now, but the entry does not load it.`;
    faults.push(fault('error', 'unused-env-file', message, 'Run: mcprig setup'));
  }
  // An entry that keeps its own references gets those secrets from its client.
  const keepsReferences = (entry.scope === 'project' || setup?.adoption) && process.secrets.length === 0;
  const { launch: written, passEnv = [] } = entry.spec as ServerSpec;
  const isFromClient = (key: string): boolean =>
    passEnv.includes(key) ||
    listLaunchTexts(written)
      .flatMap(referencesIn)
      .some(({ kind, name: own }) => kind === 'input' || own === key);
  for (const key of secretNames((declared && serverFor(declared, client.id)) ?? {})) {
    if (keepsReferences && isFromClient(key)) continue;
    if (
      setup &&
      (findInput(setup.manifest, key)?.required === false || findInput(setup.manifest, key)?.default !== undefined)
    )
      continue;
    if ((arriving[key] && !expanded.unset.includes(key)) || inEnvFiles[key]) continue;
    lost(
      `the secret ${key}, which its manifest declares, will not reach the process.`,
      `Export ${key}, then run: mcprig setup${setup && !setup.project ? ' --all' : ''}`,
    );
  }
  const expandsNothing = entry.at.dialect.expansion === expansions.none && !process.percent && !entry.receipt;
  for (const [key, value] of expandsNothing ? Object.entries(expanded.launch.env) : []) {
    if (/^\$\{[\w:]+\}$/.test(value))
      lost(`${client.name} expands no variables, so ${key} arrives as the text ${value}.`, again(key));
  }
  return faults;
}

const secretFileAt = memoize(({ host }: Context, file: string) => readSecretFile(host, file));

function storedFaults(
  host: Host,
  server: string,
  { file, stored }: { file: string; stored: SecretFile },
  inEnvFiles: Env,
): Diagnostic[] {
  const isOpen = host.platform !== 'win32' && (tryStat(file)?.mode ?? 0) & 0o077;
  const differing = Object.entries(stored.values).flatMap(([key, value]) => {
    const isShells = (variable(host, key) ?? value) !== value;
    if (!isShells && (inEnvFiles[key] || value) === value) return [];
    const message = `${isShells ? 'this shell' : 'its env file'} holds a different ${key} than the stored one. The server gets the stored one.`;
    const fix =
      !isShells && stored.followed.includes(key)
        ? 'Run: mcprig setup'
        : `If the stored value is out of date, run: mcprig secret set ${quotePosix(server)} ${key}`;
    return [fault('warn', 'secret-differs', message, fix)];
  });
  return [
    ...(isOpen
      ? [
          fault(
            'warn',
            'open-secret',
            'other users can read its secret file.',
            `Run: chmod 600 ${quotePath(tilde(host, file))}`,
          ),
        ]
      : []),
    ...differing,
  ];
}
